package io.ccl.cli.trace;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One rank's recent calls on one communicator, oldest first and numbered consecutively.
 *
 * @param failure the type and message of what ended it, or null if it was dumped on request
 */
record Dump(
    String job,
    String communicator,
    int jobRank,
    int rank,
    int size,
    String host,
    long pid,
    long writtenAt,
    @Nullable String failure,
    List<Call> calls) {

  /** A call's arguments. Text is empty, and a number -1, where the call has none. */
  record Arguments(String operation, String type, String op, long count, long root, String detail) {
    @Override
    public String toString() {
      List<String> parts =
          List.of(
              count < 0 ? type : (count + " " + type).strip(),
              op,
              root < 0 ? "" : "root " + root,
              detail);
      return operation
          + "("
          + String.join(", ", parts.stream().filter(s -> !s.isEmpty()).toList())
          + ")";
    }
  }

  /**
   * Times are in nanoseconds.
   *
   * @param stamp equal on two ranks if they agree on this call and on all before it
   */
  record Call(
      long number, Arguments arguments, long stamp, long start, long duration, boolean ended) {}

  /** Returns the number of the latest call, or 0 if there was none. */
  long lastNumber() {
    return calls.isEmpty() ? 0 : calls.getLast().number();
  }

  @Nullable Call call(long number) {
    long index = calls.size() - 1 - (lastNumber() - number);
    return index >= 0 && index < calls.size() ? calls.get((int) index) : null;
  }

  boolean isWaiting() {
    return !calls.isEmpty() && !calls.getLast().ended();
  }
}
