package io.ccl.testkit.world;

import static io.ccl.testkit.world.FailureScenarios.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.ObjectCodec;
import io.ccl.ObjectCommunicator;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The rules for collectives and messages of objects. */
public final class ObjectRules {
  /** Longer than an eager message, and than what most transports send in one fragment. */
  private static final int LONG_REPEATS = 30_000;

  private ObjectRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule("O1", "Objects of any length reach the right ranks", ObjectRules::movement),
        new Rule("O2", "Objects are merged in rank order", ObjectRules::merging),
        new Rule("O3", "A codec that throws fails the call on every rank", ObjectRules::failure));
  }

  private static void movement(RuleRunner runner) {
    onEachSize(
        runner,
        (world, objects) -> {
          int rank = world.rank();
          int size = world.size();
          int root = size / 2;
          List<String> own = byRank(size, peer -> text(rank, peer));
          List<String> firsts = byRank(size, peer -> text(peer, 0));
          assertEquals(text(root, 0), objects.broadcast(own.getFirst(), root));
          assertEquals(firsts, objects.allGather(own.getFirst()));
          assertEquals(rank == root ? firsts : List.of(), objects.gather(own.getFirst(), root));
          assertEquals(text(root, rank), objects.scatter(own, root));
          assertEquals(byRank(size, peer -> text(peer, rank)), objects.allToAll(own));
          int next = (rank + 1) % size;
          int previous = Math.floorMod(rank - 1, size);
          assertEquals(text(previous, rank), objects.sendReceive(own.get(next), next, previous, 5));
        });
  }

  private static void merging(RuleRunner runner) {
    onEachSize(
        runner,
        (world, objects) -> {
          int rank = world.rank();
          int root = world.size() - 1;
          List<String> values = byRank(world.size(), peer -> text(peer, 0));
          String own = values.get(rank);
          String all = String.join("", values);
          assertEquals(all, objects.allReduce(own, String::concat));
          assertEquals(
              rank == root ? Optional.of(all) : Optional.empty(),
              objects.reduce(own, String::concat, root));
          assertEquals(
              String.join("", values.subList(0, rank + 1)), objects.scan(own, String::concat));
        });
  }

  private static void failure(RuleRunner runner) {
    DisagreementRules.onDuplicate(
        runner,
        3,
        group -> {
          ObjectCodec<String> failsOnRankOne =
              ObjectCodec.of(
                  ObjectCodec.strings()::encode,
                  bytes -> {
                    if (group.rank() == 1) {
                      throw new IllegalStateException("cannot read it");
                    }
                    return ObjectCodec.strings().decode(bytes);
                  });
          ObjectCommunicator<String> objects = group.objects(failsOnRankOne);
          assertMentions(
              assertThrows(CclException.class, () -> objects.broadcast("text", 0)),
              "rank 1",
              "cannot read it");
        });
  }

  private static void onEachSize(
      RuleRunner runner, BiConsumer<Communicator, ObjectCommunicator<String>> body) {
    for (int size : runner.underTest().sizes()) {
      runner
          .openRanks()
          .world(size)
          .each(world -> body.accept(world, world.objects(ObjectCodec.strings())));
    }
  }

  /** Returns a text that differs by sender and receiver, and is short, long or empty. */
  private static String text(int source, int destination) {
    int[] repeats = {1, LONG_REPEATS, 0, 7};
    return (source + ">" + destination + ";").repeat(repeats[(source + destination) % 4]);
  }

  private static List<String> byRank(int size, IntFunction<String> value) {
    return IntStream.range(0, size).mapToObj(value).toList();
  }
}
