package io.ccl.algorithms.patterns;

/**
 * In round k each rank sends to the one 2^k above it: partial results in a scan (Hillis and
 * Steele), and in an all-to-all every block whose remaining distance has bit k set (Bruck).
 *
 * <p>Cost: log n rounds, of m bytes or n / 2 blocks; an exclusive scan shifts first, in one more.
 * Preconditions: an associative operator whose partial results may be rounded; blocks of one
 * length. Fold order: a tree over the ranks in order.
 */
final class LogStep {
  private LogStep() {}

  static void emit(ScheduleBuilder b, CallSpec call, Tile tile) {
    switch (call.collective()) {
      case SCAN -> scan(b, call, 0, tile.output());
      case EXCLUSIVE_SCAN -> exclusiveScan(b, call, tile.output());
      case ALL_TO_ALL -> allToAll(b, call.placement().world(), tile);
      default -> throw call.unsupported();
    }
  }

  /** Scans over the ranks from {@code first} on. */
  private static void scan(ScheduleBuilder b, CallSpec call, int first, Range data) {
    int me = call.rank();
    for (int gap = 1; gap < call.size(); gap *= 2) {
      if (me + gap < call.size()) {
        b.send(me + gap, data);
      }
      if (me - gap >= first) {
        b.receiveLeft(me - gap, data, data);
      }
      b.endRound();
    }
  }

  private static void exclusiveScan(ScheduleBuilder b, CallSpec call, Range data) {
    int me = call.rank();
    boolean last = me == call.size() - 1;
    if (!last) {
      b.send(me + 1, data);
    }
    if (me == 0) {
      b.identity(data);
      return;
    }
    Range incoming = last ? data : b.scratch(data.count());
    b.receive(me - 1, incoming);
    b.copy(data, incoming);
    b.endRound();
    scan(b, call, 1, data);
  }

  private static void allToAll(ScheduleBuilder b, Team world, Tile tile) {
    int n = world.size();
    int me = world.me();
    long count = tile.longest();
    Range slots = Packing.pack(b, world.startingAt(me), tile);
    Range outgoing = b.scratch(n / 2 * count);
    Range incoming = b.scratch(n / 2 * count);
    for (int gap = 1; gap < n; gap *= 2) {
      long packed = 0;
      for (int slot = gap; slot < n; slot += 2 * gap) {
        Range run = slots.between(slot * count, Math.min(slot + gap, n) * count);
        b.copy(outgoing.slice(packed, run.count()), run);
        packed += run.count();
      }
      b.endRound();
      b.send(world.rank(me + gap), outgoing.slice(0, packed));
      b.receive(world.rank(me - gap), incoming.slice(0, packed));
      for (int slot = gap; slot < n; slot += 2 * gap) {
        Range run = slots.between(slot * count, Math.min(slot + gap, n) * count);
        b.copy(run, incoming.slice((slot - gap) / 2 * count, run.count()));
      }
      b.endRound();
    }
    for (int slot = 0; slot < n; slot++) {
      b.copy(tile.output(world.rank(me - slot)), slots.slice(slot * count, count));
    }
  }
}
