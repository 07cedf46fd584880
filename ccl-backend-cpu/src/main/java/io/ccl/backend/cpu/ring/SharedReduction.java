package io.ccl.backend.cpu.ring;

import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.Arithmetic;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport.Shortcut;

/**
 * A zero-copy all-reduce between two ranks. Each lends its range to the other in a SHARE cell. If
 * both do, each reduces one half and writes the result to both buffers, so it fetches each of the
 * peer's cache lines once, for both reading and writing.
 */
final class SharedReduction {
  private final RingWriter writer;
  private final RingReader reader;
  private final boolean lower;
  private boolean proposed;
  private boolean ownHalfDone;

  SharedReduction(RingWriter writer, RingReader reader, boolean lower) {
    this.writer = writer;
    this.reader = reader;
    this.lower = lower;
  }

  Shortcut advance(
      long stamp, RankDevice<?> device, ReduceOp op, HostMemory memory, long offset, long bytes) {
    if (!proposed) {
      if (bytes < SharedLink.SHARE_BYTES) {
        return Shortcut.DECLINED;
      }
      if (!writer.hasCell()) {
        return Shortcut.WAITING;
      }
      if (!writer.tryLend(RingBuffer.SHARE, stamp, memory, offset, bytes)) {
        return Shortcut.DECLINED;
      }
      proposed = true;
    }
    if (!ownHalfDone) {
      if (reader.nextKind() == RingReader.NOTHING) {
        return Shortcut.WAITING;
      }
      if (!reader.isNext(RingBuffer.SHARE, stamp, bytes)) {
        proposed = false;
        writer.endLoan();
        return Shortcut.DECLINED;
      }
      ownHalfDone = tryReduceHalf(device, op, memory, offset, bytes);
    }
    if (!ownHalfDone || !writer.tryEndLoan()) {
      return Shortcut.WAITING;
    }
    proposed = false;
    ownHalfDone = false;
    return Shortcut.DONE;
  }

  private boolean tryReduceHalf(
      RankDevice<?> device, ReduceOp op, HostMemory own, long ownAt, long bytes) {
    reader.beginWriting();
    try {
      HostMemory peers = reader.borrow(reader.field(RingBuffer.LOAN_TICKET));
      if (peers == null) {
        return false;
      }
      long peersAt = reader.field(RingBuffer.LOAN_OFFSET);
      long middle = RingBuffer.half(bytes);
      long skip = lower ? 0 : middle;
      Arithmetic.of(device.type())
          .reduceIntoBoth(
              op,
              own.segment(),
              ownAt + skip,
              peers.segment(),
              peersAt + skip,
              lower ? middle : bytes - middle);
    } finally {
      reader.endWriting();
    }
    reader.finishLoan();
    return true;
  }
}
