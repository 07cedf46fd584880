package io.ccl.testkit.world;

import static io.ccl.DataType.FLOAT32;
import static io.ccl.DataType.INT32;
import static io.ccl.ReduceOp.MAX;
import static io.ccl.ReduceOp.SUM;
import static io.ccl.testkit.world.FailureScenarios.assertMentions;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import io.ccl.testkit.harness.ThreadWorld;
import java.util.List;
import java.util.function.Consumer;

/**
 * The rules for ranks that do not make the same call. Each case runs on a new duplicate of a shared
 * world, because a mismatch fails the communicator.
 */
public final class DisagreementRules {
  private DisagreementRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "F1", "Counts that differ are a mismatch on every rank", DisagreementRules::counts),
        new Rule("F2", "So are types, operators and roots that differ", DisagreementRules::fields),
        new Rule(
            "F3",
            "Another collective, or one call fewer, is an error that says who did what",
            DisagreementRules::calls),
        new Rule(
            "F4",
            "A message of another length or type is a mismatch",
            DisagreementRules::messages));
  }

  private static void counts(RuleRunner runner) {
    for (long[] counts : new long[][] {{1000, 1001}, {0, 1}, {3, 300_000}}) {
      expectMismatch(
          runner,
          group ->
              withBuffer(
                  group,
                  FLOAT32,
                  counts[Math.min(group.rank(), 1)],
                  data -> group.allReduce(data, SUM)),
          "count",
          "\\b" + counts[0] + " on rank 0",
          "\\b" + counts[1] + " on rank");
    }
  }

  private static void fields(RuleRunner runner) {
    expectMismatch(
        runner,
        group ->
            withBuffer(
                group,
                group.rank() == 1 ? INT32 : FLOAT32,
                100,
                data -> group.allReduce(data, SUM)),
        "type",
        "int32",
        "float32");
    expectMismatch(
        runner,
        group ->
            withBuffer(
                group, INT32, 100, data -> group.allReduce(data, group.rank() == 0 ? MAX : SUM)),
        "operator",
        "MAX",
        "SUM");
    for (int shift : new int[] {0, 1}) {
      expectMismatch(
          runner,
          group ->
              withBuffer(
                  group,
                  INT32,
                  100,
                  data -> group.broadcast(data, (group.rank() + shift) % group.size())),
          "root");
    }
  }

  private static void calls(RuleRunner runner) {
    expectMismatch(
        runner,
        group ->
            withBuffer(
                group,
                INT32,
                100,
                data -> {
                  if (group.rank() == 0) {
                    group.broadcast(data, 0);
                  } else {
                    group.allReduce(data, SUM);
                  }
                }),
        "broadcast",
        "allReduce");
    onDuplicate(
        runner,
        3,
        group -> {
          group.allReduce(new int[5], SUM);
          if (group.rank() != 1) {
            CclException thrown =
                assertThrows(CclException.class, () -> group.allReduce(new int[5], SUM));
            assertMentions(thrown, "allReduce", "rank 1", "clos|left");
          }
        });
  }

  private static void messages(RuleRunner runner) {
    message(runner, INT32, 99, "\\b100\\b", "\\b99\\b");
    message(runner, INT32, 101, "\\b100\\b", "\\b101\\b");
    message(runner, FLOAT32, 100, "int32", "float32");
  }

  private static void message(RuleRunner runner, DataType<?> type, long count, String... mentions) {
    onDuplicate(
        runner,
        2,
        group -> {
          if (group.rank() == 0) {
            // The send may complete before the sender learns of the mismatch.
            ignoringFailure(() -> group.send(DeviceBuffer.wrap(new int[100]), 1, 7));
          } else {
            withBuffer(
                group,
                type,
                count,
                buffer ->
                    assertMentions(
                        assertThrows(MismatchException.class, () -> group.receive(buffer, 0, 7)),
                        mentions));
          }
        });
  }

  /** Expects every rank to learn of the mismatch, in the call or else when it closes. */
  private static void expectMismatch(
      RuleRunner runner, Consumer<Communicator> call, String... mentions) {
    onDuplicate(
        runner,
        3,
        group -> {
          MismatchException thrown =
              assertThrows(
                  MismatchException.class,
                  () -> {
                    call.accept(group);
                    group.close();
                  });
          assertMentions(thrown, "call \\d+", "rank");
          assertMentions(thrown, mentions);
        });
  }

  static void onDuplicate(RuleRunner runner, int ranks, Consumer<Communicator> body) {
    ThreadWorld world = runner.openRanks().world(runner.ranks(2, ranks));
    world.each(
        parent -> {
          Communicator group = parent.duplicate();
          // Every rank must have opened the duplicate before any rank makes it fail.
          parent.barrier();
          try {
            body.accept(group);
          } finally {
            ignoringFailure(group::close);
          }
        });
    world.each(Communicator::barrier);
  }

  private static void withBuffer(
      Communicator group, DataType<?> type, long count, Consumer<DeviceBuffer<?>> use) {
    try (DeviceBuffer<?> buffer = group.allocate(type, count)) {
      use.accept(buffer);
    }
  }

  private static void ignoringFailure(Runnable call) {
    try {
      call.run();
    } catch (CclException expected) {
      // The case has failed the communicator on purpose.
    }
  }
}
