package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.ObjectCodec;
import io.ccl.ObjectCommunicator;
import io.ccl.PeerFailedException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ObjectsTest {
  private static final String LETTERS = "abcdefghijk";
  private static final List<String> THREE = Collections.nCopies(3, "value");

  /** Calls on three ranks, in each of which rank 1 both encodes and decodes. */
  private static final Map<String, BiConsumer<ObjectCommunicator<String>, String>> COLLECTIVES =
      Map.of(
          "allReduce", (objects, value) -> objects.allReduce(value, String::concat),
          "reduce", (objects, value) -> objects.reduce(value, String::concat, 1),
          "scan", (objects, value) -> objects.scan(value, String::concat),
          "broadcast", (objects, value) -> objects.broadcast(value, 1),
          "allGather", ObjectCommunicator::allGather,
          "gather", (objects, value) -> objects.gather(value, 1),
          "scatter", (objects, value) -> objects.scatter(Collections.nCopies(3, value), 1),
          "allToAll", (objects, value) -> objects.allToAll(Collections.nCopies(3, value)));

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 6, 8, 11})
  void everyRootMergesAlongTheSameTreeInRankOrder(int size) {
    ThreadRanks.run(
        size,
        world -> {
          ObjectCommunicator<String> objects = world.objects(ObjectCodec.strings());
          String own = LETTERS.substring(world.rank(), world.rank() + 1);
          String tree = tree(LETTERS.substring(0, size));
          AtomicInteger merges = new AtomicInteger();
          String merged =
              objects.allReduce(
                  own,
                  (left, right) -> {
                    merges.incrementAndGet();
                    return bracket(left, right);
                  });
          assertEquals(tree, merged);
          assertTrue(1 << merges.get() < 2 * size, "no rank merges more than log2(size) times");
          for (int root = 0; root < size; root++) {
            assertEquals(
                root == world.rank() ? Optional.of(tree) : Optional.empty(),
                objects.reduce(own, ObjectsTest::bracket, root));
          }
          assertEquals(LETTERS.substring(0, world.rank() + 1), objects.scan(own, String::concat));
        });
  }

  @Test
  void aMergeThatChangesItsArgumentsLeavesTheCallersValueAlone() {
    ThreadRanks.run(
        3,
        world -> {
          byte[] own = {(byte) (1 << world.rank())};
          byte[] merged =
              world
                  .objects(ObjectCodec.bytes())
                  .allReduce(
                      own,
                      (left, right) -> {
                        left[0] |= right[0];
                        right[0] = -1;
                        return left;
                      });
          assertArrayEquals(new byte[] {7}, merged);
          assertArrayEquals(new byte[] {(byte) (1 << world.rank())}, own);
        });
  }

  @Test
  void messagesArriveInOrderFromAnySource() {
    ThreadRanks.run(
        2,
        world -> {
          ObjectCommunicator<String> objects = world.objects(ObjectCodec.strings());
          for (String text : List.of("", "größer", "x".repeat(200_000))) {
            if (world.rank() == 0) {
              objects.send(text, 1, -9);
            } else {
              assertEquals(text, objects.receive(Communicator.ANY_SOURCE, -9));
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCodecThatThrowsFailsEachCollectiveOnAllRanks(boolean inEncode) {
    RuntimeException broken = new IllegalStateException("broken codec");
    ThreadRanks.run(
        3,
        world -> {
          ObjectCodec<String> codec =
              world.rank() == 1 ? throwing(inEncode, broken) : ObjectCodec.strings();
          for (String name : COLLECTIVES.keySet().stream().sorted().toList()) {
            try (Communicator group = duplicate(world)) {
              CclException failure =
                  assertThrows(
                      CclException.class,
                      () -> COLLECTIVES.get(name).accept(group.objects(codec), "value"),
                      name);
              assertMentions(failure, "rank 1", "broken codec");
              if (world.rank() == 1) {
                assertEquals(broken, failure.getCause());
              } else {
                assertEquals(1, assertInstanceOf(PeerFailedException.class, failure).rank());
              }
            }
          }
        });
  }

  @Test
  void aMergeThatReturnsNullFailsAllRanks() {
    ThreadRanks.run(
        2,
        world ->
            assertMentions(
                assertThrows(
                    CclException.class,
                    () -> world.objects(ObjectCodec.strings()).reduce("a", (_, _) -> null, 0)),
                "the merge function returned null"));
  }

  @Test
  void aSendWhoseCodecThrowsEndsTheReceive() {
    ThreadRanks.run(
        2,
        world -> {
          ObjectCommunicator<String> objects =
              world.objects(throwing(true, new IllegalStateException("broken codec")));
          assertMentions(
              assertThrows(
                  CclException.class,
                  world.rank() == 0 ? () -> objects.send("a", 1, 0) : () -> objects.receive(0, 0)),
              "broken codec");
        });
  }

  /** Rank 1 has the default limit and a long value, so it is a receiver that must refuse it. */
  @Test
  void aPeersLengthIsCheckedAgainstTheLimit() {
    ThreadRanks.run(
        3,
        world -> {
          String value = world.rank() == 1 ? "x".repeat(101) : "";
          for (String name :
              List.of(
                  "allReduce", "scan", "broadcast", "allGather", "scatter", "allToAll", "send")) {
            try (Communicator group = duplicate(world)) {
              ObjectCommunicator<String> any = group.objects(ObjectCodec.strings());
              ObjectCommunicator<String> objects = world.rank() == 1 ? any : any.withMaxBytes(100);
              BiConsumer<ObjectCommunicator<String>, String> call =
                  COLLECTIVES.getOrDefault(
                      name,
                      (_, _) -> {
                        objects.sendReceive(
                            value, (group.rank() + 1) % 3, (group.rank() + 2) % 3, 0);
                        group.barrier();
                      });
              assertMentions(
                  assertThrows(CclException.class, () -> call.accept(objects, value), name),
                  "rank 1 has 101 bytes, but the limit is 100",
                  "withMaxBytes");
            }
          }
        });
  }

  @Test
  void theLimitItselfIsAllowed() {
    ThreadRanks.run(
        3,
        world -> {
          ObjectCommunicator<String> objects = world.objects(ObjectCodec.strings());
          assertEquals(256 << 20, objects.maxBytes());
          assertEquals(THREE, objects.withMaxBytes(5).allGather("value"));
          assertThrows(CclException.class, () -> objects.withMaxBytes(4).allGather("value"));
        });
  }

  @Test
  void badArgumentsLeaveTheCommunicatorUsable() {
    ThreadRanks.run(
        3,
        world -> {
          ObjectCommunicator<String> objects = world.objects(ObjectCodec.strings());
          assertThrows(NullPointerException.class, () -> objects.allGather(null));
          assertThrows(NullPointerException.class, () -> objects.allReduce("a", null));
          assertThrows(IllegalArgumentException.class, () -> objects.gather("a", 3));
          assertThrows(IllegalArgumentException.class, () -> objects.allToAll(List.of("a")));
          assertThrows(IllegalArgumentException.class, () -> objects.sendReceive("a", 0, 3, 0));
          assertThrows(IllegalArgumentException.class, () -> objects.withMaxBytes(-1));
          assertEquals(THREE, objects.allGather("value"));
        });
  }

  @Test
  void differentCallsOrRootsAreAMismatch() {
    ThreadRanks.expectMismatch(
        2,
        world ->
            COLLECTIVES
                .get(world.rank() == 0 ? "allReduce" : "scan")
                .accept(world.objects(ObjectCodec.strings()), "a"),
        "objects.allReduce",
        "objects.scan");
    ThreadRanks.expectMismatch(
        2, world -> world.objects(ObjectCodec.strings()).broadcast("a", world.rank()), "root");
  }

  /** Returns a duplicate that all ranks have opened, so that one of them may make it fail. */
  private static Communicator duplicate(Communicator world) {
    Communicator group = world.duplicate();
    world.barrier();
    return group;
  }

  private static ObjectCodec<String> throwing(boolean inEncode, RuntimeException failure) {
    return ObjectCodec.of(
        text -> {
          if (inEncode) {
            throw failure;
          }
          return ObjectCodec.strings().encode(text);
        },
        _ -> {
          throw failure;
        });
  }

  private static String bracket(String left, String right) {
    return "(" + left + right + ")";
  }

  /** A binomial tree splits at the highest power of two below its length. */
  private static String tree(String leaves) {
    int split = Integer.highestOneBit(leaves.length() - 1);
    return split == 0
        ? leaves
        : bracket(tree(leaves.substring(0, split)), tree(leaves.substring(split)));
  }
}
