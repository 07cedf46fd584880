package io.ccl.backend.aeron;

import io.ccl.CclException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.agrona.CloseHelper;

/**
 * A rank's socket for {@link SetupMessage}s. Aeron does not tell a publisher that its last bytes
 * have arrived, and a receipt inside a stream would wait for a rank that may be computing.
 */
final class SetupSocket {
  /** Reads the notes of one group. */
  interface Reader {
    /** Returns whether the datagram was a knock. */
    boolean read(byte[] datagram);
  }

  private static final int NOTES_PER_WAKEUP = 64;

  private final DatagramChannel socket;
  private final Selector selector;
  private final int port;
  private final Map<Long, Reader> readers = new ConcurrentHashMap<>();

  /** A byte longer than a note, to tell a longer datagram from one. */
  private final ByteBuffer inbox = ByteBuffer.allocate(SetupMessage.BYTES + 1);

  private SetupSocket(DatagramChannel socket) throws IOException {
    this.socket = socket;
    this.port = ((InetSocketAddress) socket.getLocalAddress()).getPort();
    socket.configureBlocking(false);
    this.selector = Selector.open();
    socket.register(selector, SelectionKey.OP_READ);
  }

  static SetupSocket open(DatagramChannel bound) {
    try {
      return new SetupSocket(bound);
    } catch (IOException e) {
      CloseHelper.quietClose(bound);
      throw new CclException("aeron-udp cannot open a socket: " + e.getMessage(), e);
    }
  }

  int port() {
    return port;
  }

  void add(long group, Reader reader) {
    readers.put(group, reader);
  }

  void remove(long group) {
    readers.remove(group);
  }

  /** Sends a note, or loses it. Any thread may. */
  void send(byte[] note, InetSocketAddress to) {
    try {
      socket.send(ByteBuffer.wrap(note), to);
    } catch (IOException e) {
      SafeLog.debug("a note was not sent", e);
    }
  }

  /** Waits for notes and delivers them, and returns whether one was a knock. */
  boolean serve(long millis) {
    boolean knocked = false;
    try {
      if (selector.select(_ -> {}, millis) == 0) {
        return false;
      }
      for (int i = 0; i < NOTES_PER_WAKEUP && socket.receive(inbox.clear()) != null; i++) {
        Reader reader =
            inbox.position() == SetupMessage.BYTES
                ? readers.get(SetupMessage.group(inbox.array()))
                : null;
        knocked |= reader != null && reader.read(Arrays.copyOf(inbox.array(), SetupMessage.BYTES));
      }
    } catch (IOException e) {
      SafeLog.debug("a note was not received", e);
    }
    return knocked;
  }

  void wake() {
    selector.wakeup();
  }

  void close() {
    CloseHelper.quietCloseAll(selector, socket);
  }
}
