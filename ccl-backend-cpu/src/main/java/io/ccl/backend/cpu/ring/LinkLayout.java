package io.ccl.backend.cpu.ring;

/**
 * The layout of a link, the memory of one lane between two ranks: a {@link RingBuffer} from the
 * lower rank to the higher, one in the other direction, and the {@link SwapSlots}. The memory must
 * start zeroed.
 *
 * @param bulkBytes the size of each ring's payload area; a power of two, at least 1 KiB
 * @param slotBytes the size of a swap slot; a multiple of 128, or 0 for none
 * @param loanBytes the length from which data is lent rather than copied
 */
public record LinkLayout(int bulkBytes, int slotBytes, long loanBytes) {
  /** A link's alignment: two cache lines, because processors fetch adjacent lines in pairs. */
  public static final int ALIGNMENT = 128;

  public long byteSize() {
    return slotsStart() + (long) SwapSlots.COUNT * slotBytes;
  }

  int ringBytes() {
    return RingBuffer.BULK_START + bulkBytes;
  }

  int slotsStart() {
    return 2 * ringBytes();
  }
}
