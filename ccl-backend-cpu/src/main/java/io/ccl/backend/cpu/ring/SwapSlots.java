package io.ccl.backend.cpu.ring;

/**
 * The swap slots that one end of a link holds. A swap slot is a payload buffer that changes owner:
 * the receiver keeps it, and later sends its own data in it.
 *
 * <p>So ranks that exchange data write to cache lines that they have just read, and already own.
 * With a ring, the writer must first take each line back from the reader, which up to doubles the
 * cache traffic.
 */
final class SwapSlots {
  static final int COUNT = 4;

  final int slotBytes;
  private final int start;
  // A stack of slot numbers, two bits each. The slot that arrived last is used first.
  private int stack;
  private int held;

  SwapSlots(LinkLayout layout, boolean lower) {
    this.slotBytes = layout.slotBytes();
    this.start = layout.slotsStart();
    for (int slot = lower ? 0 : 1; slotBytes > 0 && slot < COUNT; slot += 2) {
      put(slot);
    }
  }

  boolean isEmpty() {
    return held == 0;
  }

  int take() {
    int slot = stack & (COUNT - 1);
    stack >>>= 2;
    held--;
    return slot;
  }

  void put(int slot) {
    stack = (stack << 2) | slot;
    held++;
  }

  long offset(int slot) {
    return start + (long) slot * slotBytes;
  }
}
