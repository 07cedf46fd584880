package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.SimulatedRank.View;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;

/**
 * Runs all ranks' plans in one thread, and checks the outcome against the collective's definition.
 */
final class Simulator {
  private static final Set<Collective> ALL_HEAR_ALL =
      EnumSet.of(
          Collective.ALL_REDUCE,
          Collective.ALL_GATHER,
          Collective.REDUCE_SCATTER,
          Collective.ALL_TO_ALL,
          Collective.BARRIER);

  private final Scenario call;
  private final int n;
  private final boolean finishes;
  private final SimulatedRank[] ranks;

  private Simulator(Scenario call, Plan[] plans, boolean grouped) {
    this.call = call;
    this.n = call.size();
    this.finishes = call.op() != null && call.op().combiner() != call.op();
    this.ranks = new SimulatedRank[n];
    Arrays.setAll(ranks, r -> start(r, plans[r], grouped));
  }

  /** Throws AssertionError, with the scenario, unless the plans do what it asks. */
  static void check(Scenario call, Plan[] plans, boolean grouped) {
    try {
      Simulator simulator = new Simulator(call, plans, grouped);
      run(simulator.ranks);
      for (int rank = 0; rank < plans.length; rank++) {
        assertEquals(plans[0].algorithm(), plans[rank].algorithm());
        assertEquals(plans[0].tileCount(), plans[rank].tileCount());
        simulator.checkRank(rank);
      }
    } catch (AssertionError | IndexOutOfBoundsException e) {
      throw new AssertionError(e.getMessage() + " in " + call, e);
    }
  }

  static void run(SimulatedRank[] ranks) {
    boolean moved = true;
    while (moved) {
      moved = false;
      for (SimulatedRank rank : ranks) {
        moved |= rank.advance(ranks);
      }
    }
    assertTrue(Arrays.stream(ranks).allMatch(SimulatedRank::isDone), "deadlock");
  }

  static View buffer(long length) {
    return new View(new Term[(int) length], 0, (int) length);
  }

  static View filled(View view, int rank) {
    Term[] values = new Term[view.length()];
    Arrays.setAll(values, i -> Term.input(rank, i));
    view.write(values);
    return view;
  }

  private SimulatedRank start(int rank, Plan plan, boolean grouped) {
    boolean root = rank == call.root();
    boolean inPlace = call.isInPlace(rank);
    View one = buffer(call.count(rank));
    View all = buffer(call.offset(n));
    View block = inPlace ? all.slice(call.offset(rank), call.count(rank)) : one;
    View[] inAndOut =
        switch (call.collective()) {
          case ALL_REDUCE -> new View[] {one, inPlace ? one : buffer(one.length())};
          case REDUCE -> new View[] {one, !root ? View.NONE : inPlace ? one : buffer(one.length())};
          case BROADCAST, SCAN, EXCLUSIVE_SCAN -> new View[] {one, one};
          case ALL_GATHER -> new View[] {block, all};
          case GATHER -> new View[] {block, root ? all : View.NONE};
          case REDUCE_SCATTER -> new View[] {all, block};
          case SCATTER -> new View[] {root ? all : View.NONE, block};
          case ALL_TO_ALL -> new View[] {all, inPlace ? all : buffer(all.length())};
          case BARRIER -> new View[] {View.NONE, View.NONE};
        };
    return new SimulatedRank(
        rank, n, plan, filled(inAndOut[0], rank), inAndOut[1], finishes, grouped);
  }

  private void checkRank(int rank) {
    Term[] output = ranks[rank].output.read();
    long offset = call.offset(rank);
    int owner = 0;
    long ownerOffset = 0;
    for (int i = 0; i < output.length; i++) {
      while (owner < n - 1 && i >= ownerOffset + call.count(owner)) {
        ownerOffset += call.count(owner++);
      }
      Term actual = output[i];
      switch (call.collective()) {
        case ALL_REDUCE -> {
          checkFold(actual, n, i);
          assertEquals(ranks[0].output.cells()[i], actual, "ranks fold in different orders");
        }
        case REDUCE -> checkFold(actual, n, i);
        case REDUCE_SCATTER -> checkFold(actual, n, offset + i);
        case SCAN -> checkFold(actual, rank + 1, i);
        case EXCLUSIVE_SCAN -> checkFold(actual, rank, i);
        case BROADCAST -> assertEquals(Term.input(call.root(), i), actual);
        case SCATTER -> assertEquals(Term.input(call.root(), offset + i), actual);
        case ALL_GATHER, GATHER -> assertEquals(Term.input(owner, i - ownerOffset), actual);
        case ALL_TO_ALL -> assertEquals(Term.input(owner, offset + i - ownerOffset), actual);
        case BARRIER -> throw new AssertionError("a barrier has no output");
      }
    }
    if (ALL_HEAR_ALL.contains(call.collective()) && call.counts().isEmpty()) {
      assertEquals((1L << n) - 1, ranks[rank].heard, "a rank has not heard from all");
    }
  }

  private void checkFold(Term actual, int contributors, long position) {
    assertNotNull(actual, "an element is never written");
    if (contributors == 0) {
      assertEquals(Term.IDENTITY, actual);
      return;
    }
    assertEquals((1L << contributors) - 1, actual.ranks(), "the wrong ranks contributed");
    assertEquals(position, actual.position(), "an element is out of place");
    assertEquals(finishes, actual.finished(), "the last step");
    if (call.reproducible() || !call.op().isCommutative()) {
      assertTrue(actual.leftFold(), "not the left fold in rank order");
    }
    boolean narrow = call.type() == DataType.FLOAT16 || call.type() == DataType.BFLOAT16;
    if (narrow && call.op() != ReduceOp.MIN && call.op() != ReduceOp.MAX) {
      assertTrue(actual.roundings() <= 1, "a 16-bit float is rounded more than once");
    }
  }
}
