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
 * A rank's socket for {@link SetupMessage}s. They bypass Aeron because it does not tell a publisher
 * that its last bytes have arrived, and a receipt sent in a stream would have to wait while the
 * rank is computing.
 */
final class SetupSocket {
  /** Handles the messages of one group. */
  interface Reader {
    /** Handles a datagram, and returns whether it announced a new stream. */
    boolean read(byte[] datagram);
  }

  private static final int MESSAGES_PER_WAKEUP = 64;

  private final DatagramChannel socket;
  private final Selector selector;
  private final int port;
  private final Map<Long, Reader> readers = new ConcurrentHashMap<>();

  /** One byte longer than a message, so that a longer datagram is recognised and dropped. */
  private final ByteBuffer receiveBuffer = ByteBuffer.allocate(SetupMessage.BYTES + 1);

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

  /** Sends a message, which may be lost. Thread-safe. */
  void send(byte[] message, InetSocketAddress to) {
    try {
      socket.send(ByteBuffer.wrap(message), to);
    } catch (IOException e) {
      SafeLog.debug("a setup message was not sent", e);
    }
  }

  /**
   * Waits for messages and passes them to their readers. Returns whether any announced a new
   * stream.
   */
  boolean serve(long millis) {
    boolean streamAnnounced = false;
    try {
      if (selector.select(_ -> {}, millis) == 0) {
        return false;
      }
      for (int i = 0;
          i < MESSAGES_PER_WAKEUP && socket.receive(receiveBuffer.clear()) != null;
          i++) {
        Reader reader =
            receiveBuffer.position() == SetupMessage.BYTES
                ? readers.get(SetupMessage.group(receiveBuffer.array()))
                : null;
        streamAnnounced |=
            reader != null && reader.read(Arrays.copyOf(receiveBuffer.array(), SetupMessage.BYTES));
      }
    } catch (IOException e) {
      SafeLog.debug("a setup message was not received", e);
    }
    return streamAnnounced;
  }

  void wake() {
    selector.wakeup();
  }

  void close() {
    CloseHelper.quietCloseAll(selector, socket);
  }
}
