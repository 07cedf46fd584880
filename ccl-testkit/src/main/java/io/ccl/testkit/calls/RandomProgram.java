package io.ccl.testkit.calls;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.CollectiveStats;
import io.ccl.Communicator;
import io.ccl.Received;
import io.ccl.Request;
import io.ccl.ValueRequest;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.GuardedBuffer;
import io.ccl.testkit.data.Values;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/**
 * A mix of collectives, messages and splits, blocking or not, that all ranks run with random
 * pauses. All ranks take the steps in the same order, so none of these programs may deadlock.
 * Results are checked only at the end, so that calls overlap.
 */
public record RandomProgram(int ranks, List<Step> steps) {
  private static final int MAX_PAUSE_NANOS = 300_000;

  /** What a step does. */
  public enum Kind {
    /** Makes the step's call on the world. */
    COLLECTIVE,
    /** Makes the step's call on the newest child communicator. */
    CHILD_COLLECTIVE,
    /** Sends a message with the call's type and count between two ranks of the world. */
    MESSAGE,
    /**
     * Sends such a message on the newest child communicator, with the same tags as on the world.
     */
    CHILD_MESSAGE,
    /** Splits the newest child communicator. */
    SPLIT
  }

  /** One step. {@code choice} selects the peers of a message or the colours of a split. */
  public record Step(Kind kind, TestCall call, int choice) {
    @Override
    public String toString() {
      return kind + " " + choice + (kind == Kind.SPLIT ? "" : ": " + call);
    }
  }

  public static Arbitrary<RandomProgram> any(List<Integer> ranks, int maxSteps, int maxExponent) {
    Arbitrary<Kind> kinds =
        CallGenerators.upTo(12).map(pick -> pick == 12 ? Kind.SPLIT : Kind.values()[pick / 3]);
    Arbitrary<TestCall> calls =
        CallGenerators.of(List.of(ranks.getLast()), TestOperation.all(), maxExponent, Values.EXACT);
    Arbitrary<Step> steps =
        Combinators.combine(kinds, calls, CallGenerators.upTo(255)).as(Step::new);
    return Combinators.combine(Arbitraries.of(ranks), steps.list().ofMinSize(1).ofMaxSize(maxSteps))
        .as(RandomProgram::new);
  }

  /** Runs one rank's part of the program, and fails at the first wrong result. */
  public void run(Communicator world, Tolerance tolerance) {
    SplittableRandom pauses = new SplittableRandom(31L * steps.size() + world.rank());
    List<Runnable> checks = new ArrayList<>();
    List<Communicator> communicators = new ArrayList<>(List.of(world));
    try {
      for (Step step : steps) {
        if (pauses.nextInt(3) == 0) {
          LockSupport.parkNanos(pauses.nextInt(MAX_PAUSE_NANOS));
        }
        checks.add(
            switch (step.kind) {
              case COLLECTIVE -> collective(world, step.call, tolerance);
              case CHILD_COLLECTIVE -> collective(communicators.getLast(), step.call, tolerance);
              case MESSAGE -> message(world, step);
              case CHILD_MESSAGE -> message(communicators.getLast(), step);
              case SPLIT -> split(communicators, step.choice);
            });
      }
      for (int i = 0; i < checks.size(); i++) {
        try {
          checks.get(i).run();
        } catch (AssertionError wrong) {
          throw new AssertionError("step " + i + ": " + wrong.getMessage(), wrong);
        }
      }
    } catch (RuntimeException | AssertionError failure) {
      communicators.forEach(member -> member.abort("the program failed"));
      for (Communicator child : communicators.subList(1, communicators.size())) {
        try {
          child.close();
        } catch (RuntimeException aborted) {
          failure.addSuppressed(aborted);
        }
      }
      throw failure;
    }
    communicators.subList(1, communicators.size()).reversed().forEach(Communicator::close);
  }

  @Override
  public String toString() {
    return IntStream.range(0, steps.size())
        .mapToObj(i -> "\n  " + i + ". " + steps.get(i))
        .collect(Collectors.joining("", "a program on " + ranks + " ranks:", ""));
  }

  private static Runnable collective(Communicator group, TestCall call, Tolerance tolerance) {
    TestCall resized = call.withShape(group.size(), call.count(), call.root());
    CheckedCall<?> checked = CheckedCall.prepare(resized, group.rank(), group::allocate);
    Supplier<CollectiveStats> end = checked.start(group);
    return () -> {
      checked.verify(tolerance, end.get().algorithm());
      checked.close();
    };
  }

  private static Runnable message(Communicator group, Step step) {
    int source = step.choice % group.size();
    int destination = step.choice / 16 % group.size();
    TestCall call = step.call;
    long tag = call.seed() % 2;
    Data data = call.data();
    // A blocking send of a long message to oneself would wait for a receive that comes after it.
    boolean asyncSend = source == destination || call.layout().inPlace();
    List<Runnable> checks = new ArrayList<>();
    if (group.rank() == source) {
      GuardedBuffer<?> sent = buffer("sent", group, call, i -> data.at(0, i));
      if (asyncSend) {
        Request request = group.async().send(sent.buffer(), destination, tag);
        checks.add(request::await);
      } else {
        group.send(sent.buffer(), destination, tag);
      }
      checks.add(sent::expectUnchanged);
      checks.add(sent::close);
    }
    if (group.rank() == destination) {
      GuardedBuffer<?> received = buffer("received", group, call, GuardedBuffer.FILLER);
      Supplier<Received> status;
      if (call.async()) {
        ValueRequest<Received> request = group.async().receive(received.buffer(), source, tag);
        status = request::result;
      } else {
        Received arrived = group.receive(received.buffer(), source, tag);
        status = () -> arrived;
      }
      checks.add(() -> assertEquals(call.count(), status.get().count(), "the message's count"));
      checks.add(() -> received.expect(i -> data.at(0, i)));
      checks.add(received::close);
    }
    return () -> checks.forEach(Runnable::run);
  }

  private static GuardedBuffer<?> buffer(
      String name, Communicator group, TestCall call, LongUnaryOperator content) {
    Layout layout = call.layout();
    return new GuardedBuffer<>(
        name,
        group::allocate,
        layout.storageOf(group.rank()),
        call.operation().type(),
        layout.offset(),
        call.count(),
        content);
  }

  private static Runnable split(List<Communicator> communicators, int choice) {
    Communicator parent = communicators.getLast();
    int color = color(choice, parent.rank());
    Communicator child = parent.split(color, key(choice, parent.rank()));
    communicators.add(child);
    List<Integer> members =
        IntStream.range(0, parent.size())
            .filter(rank -> color(choice, rank) == color)
            .boxed()
            .sorted(Comparator.comparingInt(rank -> key(choice, rank)))
            .toList();
    return () -> {
      assertEquals(members.size(), child.size(), "the child's size");
      assertEquals(members.indexOf(parent.rank()), child.rank(), "the rank in the child");
    };
  }

  private static int color(int choice, int rank) {
    return (choice >> (rank % 8)) & 1;
  }

  private static int key(int choice, int rank) {
    return -(rank * choice % 3);
  }
}
