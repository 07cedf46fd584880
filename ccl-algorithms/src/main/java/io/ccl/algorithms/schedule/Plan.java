package io.ccl.algorithms.schedule;

/**
 * One rank's part in a whole collective: schedule i runs {@code repeats[i]} times, and after each
 * run all input and output offsets move on by {@code tileCount} elements. Its size and its scratch
 * do not grow with the message.
 */
@SuppressWarnings("ArrayRecordComponent") // The executor's inner loop reads them.
public record Plan(String algorithm, long tileCount, Schedule[] schedules, long[] repeats) {
  /** Returns this plan with each of its elements replaced by a run of {@code factor} elements. */
  public Plan scaled(int factor) {
    Schedule[] scaled = new Schedule[schedules.length];
    for (int i = 0; i < scaled.length; i++) {
      Round[] rounds = schedules[i].rounds().clone();
      for (int k = 0; k < rounds.length; k++) {
        Round round = rounds[k];
        rounds[k] =
            new Round(
                scaled(round.sends(), factor),
                scaled(round.receives(), factor),
                scaled(round.locals(), factor),
                round.overwritesSend());
      }
      scaled[i] = new Schedule(rounds, schedules[i].scratchCount() * factor);
    }
    return new Plan(algorithm, tileCount * factor, scaled, repeats);
  }

  private static Step[] scaled(Step[] steps, int factor) {
    Step[] scaled = new Step[steps.length];
    for (int i = 0; i < steps.length; i++) {
      Step step = steps[i];
      scaled[i] =
          new Step(
              step.kind(),
              step.peer(),
              step.target(),
              step.targetOffset() * factor,
              step.source(),
              step.sourceOffset() * factor,
              step.other(),
              step.otherOffset() * factor,
              step.count() * factor,
              step.operands());
    }
    return scaled;
  }
}
