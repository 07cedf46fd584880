package io.ccl.algorithms.patterns;

import static io.ccl.algorithms.patterns.RoundRules.require;

import io.ccl.algorithms.schedule.Area;
import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Schedule;
import io.ccl.algorithms.schedule.Step;
import io.ccl.algorithms.schedule.Step.Kind;
import java.util.ArrayList;
import java.util.List;

/**
 * Collects one rank's steps into rounds. It drops steps that do nothing, merges adjacent copies,
 * and throws on illegal steps. As in a {@link Round}, local steps take effect after all of their
 * round's transfers, whatever the order in which they were added.
 */
final class ScheduleBuilder {
  private static final int NO_PEER = -1;

  private final int rank;
  private final boolean finishes;
  private final Aliasing aliasing;
  private final List<Round> rounds = new ArrayList<>();
  private final List<Step> sends = new ArrayList<>();
  private final List<Step> receives = new ArrayList<>();
  private final List<Step> locals = new ArrayList<>();
  private long scratchTaken;
  private long scratchUsed;

  ScheduleBuilder(int rank, boolean finishes, Aliasing aliasing) {
    this.rank = rank;
    this.finishes = finishes;
    this.aliasing = aliasing;
  }

  /**
   * Returns new scratch. The schedule needs scratch only up to the last element that a step uses.
   */
  Range scratch(long count) {
    Range range = new Range(Area.SCRATCH, scratchTaken, count);
    scratchTaken += count;
    return range;
  }

  /**
   * Returns whether two ranges are the same memory. Peers cannot know the answer, so it must not
   * change what is sent or received.
   */
  boolean same(Range first, Range second) {
    return aliasing.same(first, second);
  }

  void send(int peer, Range source) {
    add(sends, Kind.SEND, peer, source, source, source);
  }

  void receive(int peer, Range target) {
    add(receives, Kind.RECEIVE, peer, target, target, target);
  }

  /** Sets target = left + what the peer sent. */
  void receiveRight(int peer, Range target, Range left) {
    add(receives, Kind.RECEIVE_REDUCE_RIGHT, peer, target, left, left);
  }

  /** Sets target = what the peer sent + right. */
  void receiveLeft(int peer, Range target, Range right) {
    add(receives, Kind.RECEIVE_REDUCE_LEFT, peer, target, right, right);
  }

  void copy(Range target, Range source) {
    if (same(target, source)) {
      return;
    }
    long joined = 0;
    if (!locals.isEmpty() && continuesCopy(locals.getLast(), target, source)) {
      joined = locals.removeLast().count();
    }
    Range from = new Range(source.area(), source.offset() - joined, source.count() + joined);
    Range to = new Range(target.area(), target.offset() - joined, target.count() + joined);
    add(locals, Kind.COPY, NO_PEER, to, from, from);
  }

  private boolean continuesCopy(Step last, Range target, Range source) {
    return last.kind() == Kind.COPY
        && last.target() == target.area()
        && last.source() == source.area()
        && last.targetOffset() + last.count() == target.offset()
        && last.sourceOffset() + last.count() == source.offset()
        && aliasing.resolve(target).area() != aliasing.resolve(source).area();
  }

  void reduce(Range target, Range left, Range right) {
    add(locals, Kind.REDUCE, NO_PEER, target, left, right);
  }

  /** Folds the operands that lie end to end in the source, the operator's last step included. */
  void fold(Range target, Range source, int operands) {
    require(source.count() == target.count() * operands, "a fold's operands differ in length");
    if (operands == 0) {
      identity(target);
    } else if (operands == 1) {
      copy(target, source);
      finish(target);
    } else if (target.count() > 0) {
      require(!aliasing.overlap(target, source), "a fold overwrites its operands");
      locals.add(step(Kind.FOLD, NO_PEER, target, source, source, operands));
    }
  }

  /** Applies the operator's last step, if it has one. */
  void finish(Range target) {
    if (finishes) {
      add(locals, Kind.FINISH, NO_PEER, target, target, target);
    }
  }

  void identity(Range target) {
    add(locals, Kind.IDENTITY, NO_PEER, target, target, target);
  }

  /** Ends the round. If it has no transfers, its local steps are appended to the previous round. */
  void endRound() {
    if (!sends.isEmpty() || !receives.isEmpty() || (rounds.isEmpty() && !locals.isEmpty())) {
      boolean overwritesSend = RoundRules.check(sends, receives, rank, aliasing);
      rounds.add(new Round(drain(sends), drain(receives), drain(locals), overwritesSend));
    } else if (!locals.isEmpty()) {
      Round last = rounds.removeLast();
      locals.addAll(0, List.of(last.locals()));
      rounds.add(new Round(last.sends(), last.receives(), drain(locals), last.overwritesSend()));
    }
  }

  Schedule build() {
    endRound();
    return new Schedule(rounds.toArray(new Round[0]), scratchUsed);
  }

  private void add(List<Step> steps, Kind kind, int peer, Range target, Range source, Range other) {
    checkOperand(target, source);
    checkOperand(target, other);
    if (target.count() > 0) {
      steps.add(step(kind, peer, target, source, other, 0));
    }
  }

  private void checkOperand(Range target, Range operand) {
    require(operand.count() == target.count(), "operands differ in length");
    require(same(target, operand) || !aliasing.overlap(target, operand), "operands partly overlap");
  }

  private Step step(Kind kind, int peer, Range target, Range source, Range other, int operands) {
    require(kind == Kind.SEND || target.area() != Area.INPUT, "the input is written");
    use(target);
    use(source);
    use(other);
    return new Step(
        kind,
        peer,
        target.area(),
        target.offset(),
        source.area(),
        source.offset(),
        other.area(),
        other.offset(),
        target.count(),
        operands);
  }

  private void use(Range range) {
    if (range.area() == Area.SCRATCH) {
      scratchUsed = Math.max(scratchUsed, range.offset() + range.count());
    }
  }

  private static Step[] drain(List<Step> steps) {
    Step[] array = steps.toArray(new Step[0]);
    steps.clear();
    return array;
  }
}
