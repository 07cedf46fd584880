package io.ccl.runtime.net;

import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The messages between this rank and one other, which arrive once and in order even if connections
 * break.
 *
 * <p>Each direction numbers its messages from 0. The sender keeps a message until a heartbeat
 * acknowledges it. On a new connection it sends RESUME with the number of its oldest such message,
 * and then all of them again. The receiver counts on from that number, and skips the messages that
 * it has.
 */
final class ReliableStream {
  // The first byte of each frame.
  static final byte MESSAGE = 0;
  static final byte HEARTBEAT = 1;
  static final byte CLOSING = 2;
  static final byte EXPELLED = 3;
  static final byte RESUME = 4;

  /** After this much, a receiver acknowledges without waiting for its next heartbeat. */
  private static final int ACKNOWLEDGE_BYTES = 64 << 10;

  private final List<byte[]> unacknowledged = new ArrayList<>();
  private final Map<ControlConnection, Long> nextNumbers = new HashMap<>();
  private @Nullable ControlConnection outgoing;
  private long acknowledged;
  private long received;
  private long bytesSinceHeartbeat;

  void send(byte[] frame) {
    unacknowledged.add(frame);
    if (outgoing != null) {
      outgoing.send(frame);
    }
  }

  /** Sends on this connection from now on, starting with all that is unacknowledged. */
  void resumeOn(ControlConnection link) {
    outgoing = link;
    link.send(new Encoder().tag(RESUME).int64(acknowledged).toBytes());
    unacknowledged.forEach(link::send);
  }

  /** Forgets a connection that has ended. */
  void ended(ControlConnection link) {
    nextNumbers.remove(link);
    if (link.equals(outgoing)) {
      outgoing = null;
    }
  }

  void sendHeartbeat(ControlConnection link) {
    link.send(new Encoder().tag(HEARTBEAT).int64(received).toBytes());
    bytesSinceHeartbeat = 0;
  }

  /** Takes the count in the peer's heartbeat. */
  void acknowledged(long count) throws ProtocolException {
    if (count > acknowledged + unacknowledged.size()) {
      throw new ProtocolException("it acknowledged a message that was never sent");
    }
    if (count > acknowledged) {
      unacknowledged.subList(0, (int) (count - acknowledged)).clear();
      acknowledged = count;
    }
  }

  /** Takes the number in the peer's RESUME. */
  void resumed(ControlConnection link, long number) throws ProtocolException {
    if (number < 0 || number > received) {
      throw new ProtocolException("it skipped a message");
    }
    nextNumbers.put(link, number);
  }

  /** Counts a received message, and runs {@code deliver} unless it is a duplicate. */
  void received(ControlConnection link, int bytes, Runnable deliver) throws ProtocolException {
    Long number = nextNumbers.get(link);
    if (number == null) {
      throw new ProtocolException("it sent a message with no number");
    }
    nextNumbers.put(link, number + 1);
    if (number == received) {
      deliver.run();
      received++;
    }
    bytesSinceHeartbeat += bytes;
    if (bytesSinceHeartbeat >= ACKNOWLEDGE_BYTES) {
      sendHeartbeat(link);
    }
  }

  boolean hasUnacknowledged() {
    return !unacknowledged.isEmpty();
  }

  /** Returns whether a message waits for a connection, or for room in its socket. */
  boolean hasUnsent() {
    return outgoing == null ? hasUnacknowledged() : outgoing.hasUnsent();
  }

  /** Gives up on the messages that are unacknowledged. */
  void clear() {
    acknowledged += unacknowledged.size();
    unacknowledged.clear();
  }
}
