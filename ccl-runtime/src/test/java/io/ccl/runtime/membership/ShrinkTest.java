package io.ccl.runtime.membership;

import static io.ccl.runtime.membership.ControlRanks.assertSays;
import static io.ccl.runtime.membership.ControlRanks.each;
import static io.ccl.runtime.membership.ControlRanks.upTo;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.runtime.membership.ControlRanks.Mode;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

class ShrinkTest {
  private static final int SEEDS = Integer.getInteger("shrink.seeds", 150);

  @OnThreadsAndSockets
  void survivorsKeepTheirOrderWithoutRankZero(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 5)) {
      ranks.jobs.get(0).close();
      ranks.world(2).leave();
      List<Integer> survivors = List.of(1, 3, 4);
      for (List<Integer> seen :
          each(
              3,
              i ->
                  members(
                      ranks.world(survivors.get(i)).succeed(Reconfiguration.SHRINK),
                      survivors.get(i)))) {
        assertEquals(survivors, seen);
      }
    }
  }

  @SuppressWarnings("ReachabilityFenceUsage") // Only the passing case needs the fence.
  @Test
  void aClosedMembershipDoesNotKeepItsSuccessorsInMemory() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 1)) {
      Membership current = ranks.world(0);
      List<WeakReference<MembershipView>> views = new ArrayList<>();
      for (int i = 0; i < 3; i++) {
        Membership next = current.succeed(Reconfiguration.SHRINK);
        current.leave();
        current = next;
        views.add(new WeakReference<>(next.view));
      }
      System.gc();
      assertEquals(
          List.of(true, true, false), views.stream().map(view -> view.refersTo(null)).toList());
      Reference.reachabilityFence(current);
    }
  }

  @OnThreadsAndSockets
  void aRankThatAbortedMayComeAlong(Mode mode) throws Exception {
    try (ControlRanks ranks = ControlRanks.start(mode, 3)) {
      ranks.world(1).fail(new CclException("try again"));
      assertEquals(
          upTo(3),
          each(3, rank -> members(ranks.world(rank).succeed(Reconfiguration.SHRINK), rank)).get(2));
      assertThrows(
          IllegalStateException.class, () -> ranks.world(0).succeed(Reconfiguration.SHRINK));
    }
  }

  @Test
  void aMajorityGoesOnWithoutARankThatNeverComes() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 3, "timeout", "1500ms")) {
      assertEquals(
          List.of(1, 2),
          each(2, i -> members(ranks.world(i + 1).succeed(Reconfiguration.SHRINK), i + 1)).get(0));
      assertSays(
          "ranks 1-2 went on without rank 0",
          assertThrows(CclException.class, () -> ranks.world(0).succeed(Reconfiguration.SHRINK)));
    }
  }

  @Test
  void aLeaderThatNeverComesFindsOutThatItLeads() throws Exception {
    try (ControlRanks ranks =
        ControlRanks.start(Mode.THREADS, 5, "timeout", "1s", "heartbeat.timeout", "2s")) {
      // Rank 2 is left as the lowest member, and never calls shrink.
      ranks.jobs.get(0).close();
      ranks.jobs.get(1).close();
      assertEquals(
          List.of(3, 4),
          each(2, i -> members(ranks.world(i + 3).succeed(Reconfiguration.SHRINK), i + 3)).get(0));
    }
  }

  @Test
  void halfIsNoMajority() throws Exception {
    try (ControlRanks ranks = ControlRanks.start(Mode.THREADS, 2, "timeout", "100ms")) {
      assertSays(
          "no majority",
          assertThrows(CclException.class, () -> ranks.world(1).succeed(Reconfiguration.SHRINK)));
    }
  }

  @Test
  void survivorsAgreeWheneverOthersDie() throws Exception {
    for (int seed = 0; seed < SEEDS; seed++) {
      Random random = new Random(seed * 7919L);
      int size = 2 + random.nextInt(5);
      BitSet victims = new BitSet();
      try (FaultyNetwork network = new FaultyNetwork(size, seed)) {
        for (int deaths = 1 + random.nextInt(size - 1); deaths > 0; deaths--) {
          // Low ranks lead, so their deaths matter most.
          int victim = random.nextBoolean() ? victims.nextClearBit(0) : random.nextInt(size);
          network.kill(victims.isEmpty() ? 0 : random.nextInt(9 * size), victim);
          victims.set(victim);
        }
        List<List<Integer>> worlds = recover(network);
        List<Integer> survivors = upTo(size).stream().filter(rank -> !victims.get(rank)).toList();
        for (int rank : survivors) {
          assertEquals(survivors, worlds.get(rank), "seed " + seed);
        }
      }
    }
  }

  @Test
  void aPartitionNeverGivesTwoWorlds() throws Exception {
    for (int seed = 0; seed < SEEDS; seed++) {
      Random random = new Random(seed * 7919L);
      int size = 2 + random.nextInt(5);
      BitSet side = BitSet.valueOf(new long[] {1 + random.nextInt((1 << size) - 2)});
      try (FaultyNetwork network = new FaultyNetwork(size, seed)) {
        network.partition(random.nextInt(7 * size), side);
        List<List<Integer>> worlds = recover(network);
        for (int rank = 0; rank < size; rank++) {
          int sideSize = side.get(rank) ? side.cardinality() : size - side.cardinality();
          int expected = 2 * sideSize > size ? sideSize : 0;
          assertEquals(
              expected, worlds.get(rank).size(), "seed " + seed + ", side " + side + ": " + worlds);
        }
      }
    }
  }

  /**
   * Lets each rank act as a program would: it shrinks, and again whenever the result fails. Returns
   * the ranks' worlds once all are at rest, with none for a rank that was refused.
   */
  private static List<List<Integer>> recover(FaultyNetwork network) throws Exception {
    int size = network.jobs.size();
    AtomicReferenceArray<Membership> resting = new AtomicReferenceArray<>(size);
    AtomicInteger refused = new AtomicInteger();
    BooleanSupplier allAtRest =
        () ->
            network.isQuietAnd(
                () ->
                    upTo(size).stream()
                            .map(resting::get)
                            .filter(member -> member != null && member.failure() == null)
                            .count()
                        == size - refused.get());
    network.start();
    return each(
        size,
        rank -> {
          Membership member = network.jobs.get(rank).world();
          do {
            Membership old = member;
            try {
              member = old.succeed(Reconfiguration.SHRINK);
            } catch (CclException e) {
              refused.incrementAndGet();
              return List.of();
            }
            old.leave();
            resting.set(rank, member);
            ControlRanks.await(
                () -> resting.get(rank).failure() != null || allAtRest.getAsBoolean());
          } while (member.failure() != null);
          return upTo(member.size()).stream().map(member.view::jobRank).toList();
        });
  }

  private static List<Integer> members(Membership member, int ownOldRank) {
    return member.allGather(upTo(member.size()), new byte[] {(byte) ownOldRank}).stream()
        .map(part -> (int) part[0])
        .toList();
  }
}
