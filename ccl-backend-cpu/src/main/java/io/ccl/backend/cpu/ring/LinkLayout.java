package io.ccl.backend.cpu.ring;

/**
 * The memory of one lane between two ranks, all zero at first: a {@link RingBuffer} from the lower
 * rank to the higher, one back, and the {@link SwapSlots}.
 *
 * @param bulkBytes each ring's room for payloads; a power of two, at least 1 KiB
 * @param slotBytes the size of a swap slot; a multiple of 128, or 0 for none
 * @param loanBytes the least that is lent rather than copied
 */
public record LinkLayout(int bulkBytes, int slotBytes, long loanBytes) {
  /** The alignment of the whole, which keeps neighbouring cache lines apart too. */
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
