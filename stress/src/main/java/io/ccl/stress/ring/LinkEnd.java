package io.ccl.stress.ring;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.backend.cpu.ring.Lender;
import io.ccl.backend.cpu.ring.LinkLayout;
import io.ccl.backend.cpu.ring.SharedLink;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport.Shortcut;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.function.BooleanSupplier;

/** A rank with one buffer, at one end of a link. Message k has k as its stamp and in each word. */
final class LinkEnd implements Lender, FragmentSink {
  static final int NOTHING = 0;
  static final int TORN = -1;

  private static final RankDevice<?> LONGS = new HostDevices().device(DataType.INT64);

  private final HostMemory buffer;
  private final SharedLink link;
  private int seen;

  LinkEnd(
      MemorySegment memory, LinkLayout layout, boolean lower, HostMemory own, HostMemory peers) {
    buffer = own;
    link = new SharedLink(memory, layout, lower, this, ticket -> peers);
  }

  private long[] words() {
    return (long[]) buffer.segment().heapBase().orElseThrow();
  }

  /** Writes message k into the buffer. */
  void write(int k) {
    Arrays.fill(words(), k);
  }

  /** Returns the value in all of the buffer's words, or TORN. */
  int read() {
    long[] words = words();
    for (long word : words) {
      if (word != words[0]) {
        return TORN;
      }
    }
    return (int) words[0];
  }

  /** Tries to send the buffer as message k, and returns whether it may now be overwritten. */
  boolean trySend(int k) {
    return link.trySend(k, buffer, 0, buffer.byteSize()) == buffer.byteSize();
  }

  boolean send(int k) {
    write(k);
    return trySend(k);
  }

  /** Sends messages from 1 on until one is not taken, and returns the number of that one. */
  int fill() {
    int k = 1;
    while (send(k)) {
      k++;
    }
    return k;
  }

  /** Returns the number of the message that it accepted, NOTHING or TORN. */
  int receive() {
    return link.tryReceive(this) == 0 ? NOTHING : seen;
  }

  Shortcut trySum() {
    return link.tryReduceInPlace(1, LONGS, ReduceOp.SUM, buffer, 0, buffer.byteSize());
  }

  /** Adds the peer's message k to the buffer. */
  Shortcut trySumWithHelp(int k) {
    return link.tryReceiveWithHelp(k, LONGS, ReduceOp.SUM, buffer, 0, buffer, 0, buffer.byteSize());
  }

  void close() {
    link.close();
  }

  @Override
  public long accept(long stamp, HostMemory memory, long offset, long bytes) {
    long first = memory.segment().get(ValueLayout.JAVA_LONG, offset);
    long last = memory.segment().get(ValueLayout.JAVA_LONG, offset + bytes - Long.BYTES);
    boolean whole = bytes == buffer.byteSize() && stamp > 0 && first == stamp && last == stamp;
    seen = whole ? (int) stamp : TORN;
    return bytes;
  }

  @Override
  public long lend(HostMemory memory) {
    return 0;
  }

  @Override
  public long lendAlso(HostMemory memory) {
    return 0;
  }

  @Override
  public void revoke(BooleanSupplier beingWritten) {
    while (beingWritten.getAsBoolean()) {
      Thread.onSpinWait();
    }
  }
}
