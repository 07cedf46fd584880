package io.ccl.algorithms;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.algorithms.schedule.Area;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** One rank running a plan on symbolic memory, over links that buffer nothing. */
@SuppressWarnings({"ArrayRecordComponent", "ReferenceEquality"}) // An array stands for a memory.
final class SimulatedRank {
  /** A buffer of the caller's, which may be part of the other one. */
  record View(Term[] cells, int start, int length) {
    static final View NONE = new View(new Term[0], 0, 0);

    View slice(long offset, long count) {
      Objects.checkFromIndexSize(offset, count, length);
      return new View(cells, start + (int) offset, (int) count);
    }

    Term[] read() {
      return Arrays.copyOfRange(cells, start, start + length);
    }

    void write(Term[] values) {
      System.arraycopy(values, 0, cells, start, length);
    }

    boolean overlaps(View other) {
      return cells == other.cells
          && start < other.start + other.length
          && other.start < start + length;
    }
  }

  private record PendingSend(Term[] values, long heard) {}

  final View input;
  final View output;

  /** A bit for each rank that this one has heard from, directly or not. */
  long heard;

  private final int rank;
  private final Plan plan;
  private final boolean finishes;
  private final boolean grouped;
  private final PendingSend[] pendingSends;
  private final List<Runnable> deferred = new ArrayList<>();
  private View scratch;
  private long base;
  private int scheduleIndex;
  private long run;
  private int roundIndex;
  private Round round;
  private int received;
  private int unsent;

  /** If grouped, a round's reductions wait for all of its transfers, as in an NCCL group. */
  SimulatedRank(
      int rank, int size, Plan plan, View input, View output, boolean finishes, boolean grouped) {
    this.rank = rank;
    this.plan = plan;
    this.input = input;
    this.output = output;
    this.finishes = finishes;
    this.grouped = grouped;
    this.pendingSends = new PendingSend[size];
    this.heard = 1L << rank;
    beginNextRound();
  }

  boolean isDone() {
    return round == null;
  }

  /** Runs until it must wait for a peer, and returns whether it made progress. */
  boolean advance(SimulatedRank[] world) {
    boolean moved = false;
    while (round != null) {
      if (received < round.receives().length) {
        Step step = round.receives()[received];
        PendingSend pending = world[step.peer()].take(rank);
        if (pending == null) {
          break;
        }
        receive(step, pending);
        received++;
      } else if (unsent > 0) {
        break;
      } else {
        deferred.forEach(Runnable::run);
        deferred.clear();
        Arrays.stream(round.locals()).forEach(this::runLocal);
        beginNextRound();
      }
      moved = true;
    }
    return moved;
  }

  private PendingSend take(int peer) {
    PendingSend pending = pendingSends[peer];
    if (pending != null) {
      pendingSends[peer] = null;
      unsent--;
    }
    return pending;
  }

  private void beginNextRound() {
    round = null;
    while (round == null && scheduleIndex < plan.schedules().length) {
      Schedule schedule = plan.schedules()[scheduleIndex];
      if (run == plan.repeats()[scheduleIndex]) {
        scheduleIndex++;
        run = 0;
      } else if (roundIndex == schedule.rounds().length) {
        roundIndex = 0;
        run++;
        base += plan.tileCount();
      } else {
        if (roundIndex == 0) {
          int count = Math.toIntExact(schedule.scratchCount());
          scratch = new View(new Term[count], 0, count);
        }
        round = schedule.rounds()[roundIndex++];
      }
    }
    if (round != null) {
      offerSends();
    }
  }

  private void offerSends() {
    boolean overwrites = false;
    long senders = 0;
    View[] targets = new View[round.receives().length];
    for (int i = 0; i < targets.length; i++) {
      Step receive = round.receives()[i];
      assertEquals(0, senders & 1L << receive.peer(), "two receives from one peer");
      senders |= 1L << receive.peer();
      targets[i] = target(receive);
    }
    for (Step send : round.sends()) {
      assertEquals(Step.Kind.SEND, send.kind());
      assertNotEquals(rank, send.peer(), "a rank sends to itself");
      assertNull(pendingSends[send.peer()], "two sends to one peer");
      View source = view(send.source(), send.sourceOffset(), send.count());
      pendingSends[send.peer()] = new PendingSend(source.read(), heard);
      for (View target : targets) {
        overwrites |= target.overlaps(source);
      }
    }
    assertEquals(overwrites, round.overwritesSend(), "overwritesSend");
    assertTrue(
        !overwrites || (targets.length == 1 && round.receives()[0].kind() != Step.Kind.RECEIVE),
        "only a sole, reducing receive may overwrite a send");
    received = 0;
    unsent = round.sends().length;
  }

  private void receive(Step step, PendingSend pending) {
    assertEquals(step.count(), pending.values.length, "a send and its receive differ in length");
    heard |= pending.heard;
    Runnable reduction =
        () -> {
          Term[] own = operand(step, step.source(), step.sourceOffset());
          switch (step.kind()) {
            case RECEIVE_REDUCE_RIGHT -> target(step).write(combine(own, pending.values));
            case RECEIVE_REDUCE_LEFT -> target(step).write(combine(pending.values, own));
            default -> throw new AssertionError(step.kind() + " is among the receives");
          }
        };
    if (step.kind() == Step.Kind.RECEIVE) {
      target(step).write(pending.values);
    } else if (grouped) {
      deferred.add(reduction);
    } else {
      reduction.run();
    }
  }

  private void runLocal(Step step) {
    View target = target(step);
    Term[] result = new Term[target.length];
    switch (step.kind()) {
      case COPY -> result = operand(step, step.source(), step.sourceOffset());
      case REDUCE ->
          result =
              combine(
                  operand(step, step.source(), step.sourceOffset()),
                  operand(step, step.other(), step.otherOffset()));
      case FOLD -> {
        View source = view(step.source(), step.sourceOffset(), step.count() * step.operands());
        assertTrue(!source.overlaps(target), "a fold overwrites its operands");
        for (int i = 0; i < result.length; i++) {
          int first = source.start + i;
          Term[] operands = new Term[step.operands()];
          Arrays.setAll(operands, k -> source.cells[first + k * target.length]);
          result[i] = Term.fold(operands, finishes);
        }
      }
      case FINISH -> {
        assertTrue(finishes, "the operator has no last step");
        Term[] values = target.read();
        assertNotNull(values[0], "an undefined value is finished");
        Arrays.setAll(result, i -> values[i].finish());
      }
      case IDENTITY -> Arrays.fill(result, Term.IDENTITY);
      default -> throw new AssertionError(step.kind() + " is among the local steps");
    }
    target.write(result);
  }

  private static Term[] combine(Term[] left, Term[] right) {
    Term[] result = new Term[left.length];
    Arrays.setAll(result, i -> Term.combine(left[i], right[i]));
    return result;
  }

  private Term[] operand(Step step, Area area, long offset) {
    View operand = view(area, offset, step.count());
    View target = target(step);
    assertTrue(operand.start == target.start || !operand.overlaps(target), "a partial overlap");
    return operand.read();
  }

  private View target(Step step) {
    assertNotEquals(Area.INPUT, step.target(), "the input is written");
    return view(step.target(), step.targetOffset(), step.count());
  }

  private View view(Area area, long offset, long count) {
    assertTrue(count > 0, "a step is empty");
    return switch (area) {
      case INPUT -> input.slice(base + offset, count);
      case OUTPUT -> output.slice(base + offset, count);
      case SCRATCH -> scratch.slice(offset, count);
    };
  }
}
