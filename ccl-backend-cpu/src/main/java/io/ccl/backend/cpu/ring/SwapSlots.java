package io.ccl.backend.cpu.ring;

/**
 * The slots that one end of a link holds. A slot goes to the peer with its payload and stays there
 * until the peer sends in it. Ranks that trade thus write cache lines that they have just read, and
 * so own, where a ring has each line first taken back from the reader: up to twice the traffic.
 */
final class SwapSlots {
  static final int COUNT = 4;

  final int slotBytes;
  private final int start;
  // A stack of slot numbers, two bits each, so that the latest to arrive leaves first.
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
