package io.ccl.runtime.p2p;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A message that arrived before its receive: an RTS, or an eager message with its payload. Eager
 * messages that come one straight after another with equal headers share one object, so that a
 * flood of tiny messages takes little more memory than its payloads.
 */
final class UnexpectedMessages {
  /** The most payload that several messages share. */
  private static final int SHARED_BYTES = 4096;

  final MessageHeader header = new MessageHeader();
  int source;

  /** Orders it among those of other sources, for a receive from any source. */
  long sequence;

  /** The payloads, end to end. */
  byte[] data;

  int bytesEach;
  int messages;
  int taken;

  /** The next in its queue. The last points to the first, so a queue needs only its last. */
  UnexpectedMessages next = this;

  // Its neighbours in ArrivalOrder.
  @Nullable UnexpectedMessages earlier;
  @Nullable UnexpectedMessages later;

  UnexpectedMessages(int capacity) {
    this.data = new byte[capacity];
  }

  boolean isEager() {
    return header.kind() == MessageHeader.Kind.EAGER;
  }

  boolean tryAppend(UnexpectedMessages one) {
    int end = (messages + 1) * bytesEach;
    if (!header.isEagerLike(one.header) || Math.max(end, messages) > SHARED_BYTES) {
      return false;
    }
    if (data.length < end) {
      data = Arrays.copyOf(data, Math.min(2 * end, SHARED_BYTES));
    }
    System.arraycopy(one.data, 0, data, end - bytesEach, bytesEach);
    messages++;
    return true;
  }
}
