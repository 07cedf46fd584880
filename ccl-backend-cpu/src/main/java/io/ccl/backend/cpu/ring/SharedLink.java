package io.ccl.backend.cpu.ring;

import io.ccl.ReduceOp;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport.Shortcut;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of one lane to one peer. The {@code try} methods implement those of {@link
 * io.ccl.spi.RankTransport}.
 */
public final class SharedLink {
  /**
   * The least length for a {@link SharedReduction}. Below it, the extra message costs more than it
   * saves.
   */
  public static final long SHARE_BYTES = 8 << 10;

  final RingWriter writer;
  final RingReader reader;
  private final SharedReduction reduction;
  private final HelpedReceive help;

  /** Both ends pass the same memory, and exactly one passes true for {@code lower}. */
  public SharedLink(
      MemorySegment memory, LinkLayout layout, boolean lower, Lender lender, Borrower borrower) {
    SwapSlots slots = new SwapSlots(layout, lower);
    RingBuffer outward = new RingBuffer(memory, layout, lower);
    RingBuffer inward = new RingBuffer(memory, layout, !lower);
    this.writer = new RingWriter(memory, layout, outward, slots, lender);
    this.reader = new RingReader(HostMemory.of(memory), inward, slots, borrower);
    this.reduction = new SharedReduction(writer, reader, lower);
    this.help = new HelpedReceive(writer, outward, reader, inward);
  }

  public long trySend(long stamp, HostMemory source, long offset, long bytes) {
    if (writer.isOnLoan()) {
      help.deliverIfAsked(source, offset, bytes);
      return writer.tryEndLoan() ? bytes : 0;
    }
    return writer.trySend(stamp, source, offset, bytes);
  }

  public long tryReceive(FragmentSink sink) {
    return reader.tryReceive(sink);
  }

  public Shortcut tryReduceInPlace(
      long stamp, RankDevice<?> device, ReduceOp op, HostMemory memory, long offset, long bytes) {
    return reduction.advance(stamp, device, op, memory, offset, bytes);
  }

  public Shortcut tryReceiveWithHelp(
      long stamp,
      RankDevice<?> device,
      @Nullable ReduceOp op,
      HostMemory target,
      long targetOffset,
      HostMemory operand,
      long operandOffset,
      long bytes) {
    return help.advance(
        stamp, device.type(), op, target, targetOffset, operand, operandOffset, bytes);
  }

  /** Returns whether something has arrived and not been read. */
  public boolean hasUnread() {
    return reader.nextKind() != RingReader.NOTHING;
  }

  /**
   * Returns why the peer's lent memory became unusable, or null. After that nothing more is read.
   */
  public @Nullable String failure() {
    return reader.failure();
  }

  /** Revokes the current loan, if any. */
  public void close() {
    writer.close();
  }
}
