package io.ccl.backend.cpu.ring;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.Arithmetic;
import io.ccl.backend.cpu.kernel.Copies;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankTransport.Shortcut;
import org.jspecify.annotations.Nullable;

/**
 * A zero-copy receive in which the sender, which would otherwise be idle, does part of the work.
 *
 * <p>The sender has lent its source. The receiver lends its target in return, asks the sender to
 * copy or reduce the second part into it, and does the first part itself. Whichever rank claims the
 * second part first does it, so the receiver never waits for a sender that is busy or descheduled.
 */
final class HelpedReceive {
  // Offsets of the receiver's request. It is in the ring that carried the loan, in the cache line
  // that the sender already polls.
  private static final int STATE = RingBuffer.FINISHED + 8;
  private static final int TYPE = STATE + 8;
  private static final int OPERATOR = TYPE + 8;
  private static final int TARGET_TICKET = OPERATOR + 8;
  private static final int TARGET_OFFSET = TARGET_TICKET + 8;
  private static final int OPERAND_TICKET = TARGET_OFFSET + 8;
  private static final int OPERAND_OFFSET = OPERAND_TICKET + 8;

  private static final long IDLE = 0;
  private static final long REQUESTED = 1;
  private static final long CLAIMED = 2;
  private static final long DELIVERED = 3;
  private static final long COPY = -1;
  private static final long CACHED_BYTES = 512 << 10;

  private final RingWriter writer;
  private final RingBuffer outward;
  private final RingReader reader;
  private final RingBuffer inward;
  private boolean started;
  private boolean ownPartDone;
  private boolean claimed;

  HelpedReceive(RingWriter writer, RingBuffer outward, RingReader reader, RingBuffer inward) {
    this.writer = writer;
    this.outward = outward;
    this.reader = reader;
    this.inward = inward;
  }

  /** Advances the receiver's side. If {@code op} is null it copies, and ignores {@code operand}. */
  Shortcut advance(
      long stamp,
      DataType<?> type,
      @Nullable ReduceOp op,
      HostMemory target,
      long to,
      HostMemory operand,
      long operandAt,
      long bytes) {
    if (!started) {
      if (reader.nextKind() == RingReader.NOTHING) {
        return Shortcut.WAITING;
      }
      if (!reader.isNext(RingBuffer.LOAN, stamp, bytes)
          || !tryRequestHelp(type, op, target, to, operand, operandAt)) {
        return Shortcut.DECLINED;
      }
      started = true;
    }
    if (!ownPartDone) {
      long own = receiverBytes(op == null, bytes);
      if (!tryReceivePart(type, op, target, to, operand, operandAt, 0, own)) {
        return Shortcut.WAITING;
      }
      ownPartDone = true;
      if (inward.compareAndSet(STATE, REQUESTED, DELIVERED)) {
        // The first part opened the sender's memory, so this fails only if the link is broken,
        // which is checked below.
        tryReceivePart(type, op, target, to, operand, operandAt, own, bytes - own);
      }
    }
    if (reader.failure() != null || inward.getAcquire(STATE) != DELIVERED) {
      return Shortcut.WAITING;
    }
    started = false;
    ownPartDone = false;
    inward.set(STATE, IDLE);
    writer.endLoan();
    reader.finishLoan();
    return Shortcut.DONE;
  }

  private boolean tryRequestHelp(
      DataType<?> type,
      @Nullable ReduceOp op,
      HostMemory target,
      long to,
      HostMemory operand,
      long operandAt) {
    long targetTicket = writer.lendWithoutCell(target);
    if (targetTicket == Lender.NO_TICKET) {
      return false;
    }
    long operandTicket = op == null ? targetTicket : writer.addToLoan(operand);
    if (operandTicket == Lender.NO_TICKET) {
      writer.endLoan();
      return false;
    }
    inward.set(TYPE, type.code());
    inward.set(OPERATOR, op == null ? COPY : ReduceOp.values().indexOf(op));
    inward.set(TARGET_TICKET, targetTicket);
    inward.set(TARGET_OFFSET, to);
    inward.set(OPERAND_TICKET, operandTicket);
    inward.set(OPERAND_OFFSET, operandAt);
    inward.setRelease(STATE, REQUESTED);
    return true;
  }

  /**
   * Copies or reduces part of the sender's memory into the target. Returns false if that memory
   * could not be opened, or if the loan has been revoked.
   */
  private boolean tryReceivePart(
      DataType<?> type,
      @Nullable ReduceOp op,
      HostMemory target,
      long to,
      HostMemory operand,
      long operandAt,
      long skip,
      long bytes) {
    HostMemory source = reader.borrow(reader.field(RingBuffer.LOAN_TICKET));
    if (source == null) {
      return false;
    }
    long from = reader.field(RingBuffer.LOAN_OFFSET);
    try {
      deliver(type, op, target, to + skip, operand, operandAt + skip, source, from + skip, bytes);
    } catch (IllegalStateException freed) {
      if (reader.isLoanValid()) {
        throw freed;
      }
    } finally {
      reader.release();
    }
    return reader.isLoanValid();
  }

  /**
   * The sender's side: delivers the second part of the lent range, if the receiver has asked for
   * it.
   */
  void deliverIfAsked(HostMemory source, long from, long bytes) {
    if (!claimed
        && (outward.getAcquire(STATE) != REQUESTED
            || !outward.compareAndSet(STATE, REQUESTED, CLAIMED))) {
      return;
    }
    // If the receiver's memory cannot be opened yet, the sender keeps its claim and retries on the
    // next call.
    claimed = true;
    reader.beginWriting();
    try {
      HostMemory target = reader.borrow(outward.get(TARGET_TICKET));
      HostMemory operand = reader.borrow(outward.get(OPERAND_TICKET));
      if (target == null || operand == null) {
        return;
      }
      long operator = outward.get(OPERATOR);
      long skip = receiverBytes(operator == COPY, bytes);
      deliver(
          DataType.values().get((int) outward.get(TYPE)),
          operator == COPY ? null : ReduceOp.values().get((int) operator),
          target,
          outward.get(TARGET_OFFSET) + skip,
          operand,
          outward.get(OPERAND_OFFSET) + skip,
          source,
          from + skip,
          bytes - skip);
    } finally {
      reader.endWriting();
    }
    claimed = false;
    outward.setRelease(STATE, DELIVERED);
  }

  // The receiver takes a quarter of a copy whose source fits in the sender's cache, where the
  // sender is faster. Otherwise it takes half: a reduction reads the memory of both ranks.
  private static long receiverBytes(boolean copies, long bytes) {
    return RingBuffer.half(copies && bytes <= CACHED_BYTES ? bytes / 2 : bytes);
  }

  private static void deliver(
      DataType<?> type,
      @Nullable ReduceOp op,
      HostMemory target,
      long to,
      HostMemory operand,
      long operandAt,
      HostMemory source,
      long from,
      long bytes) {
    if (op == null) {
      Copies.copy(target.segment(), to, source.segment(), from, bytes);
    } else {
      Arithmetic.of(type)
          .reduce(
              op,
              target.segment(),
              to,
              operand.segment(),
              operandAt,
              source.segment(),
              from,
              bytes);
    }
  }
}
