package io.ccl.runtime.membership;

import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallRecord;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** Names a communicator and its calls by what the program did to make them. */
final class CallNames {
  private static final String WORLD = "the world";

  /** Such as {@code split() at call 3 of the world}, or null for the world. */
  private final @Nullable String origin;

  /** The name that the program gave it, or empty. */
  volatile String name = "";

  private @Nullable LongFunction<String> labels;
  private long unlabelledCalls;

  private CallNames(@Nullable String origin) {
    this.origin = origin;
  }

  static CallNames ofWorld() {
    return new CallNames(null);
  }

  /** Returns the names of the child that the latest call of this communicator makes. */
  CallNames ofChild(CallLog log) {
    String method =
        log.find(log.latest()).map(call -> call.signature().operation()).orElse("split");
    return new CallNames(
        method + "() at call " + log.latest() + " of " + (origin == null ? WORLD : "its parent"));
  }

  /** Returns the names of a child that a method makes outside the sequence of calls. */
  CallNames ofMethod(String method) {
    return new CallNames(method + "() of " + (origin == null ? WORLD : "its parent"));
  }

  /** Gives a label to each call after this one. The function counts those calls from 0. */
  void labelCallsAfter(long number, LongFunction<String> labels) {
    this.unlabelledCalls = number;
    this.labels = labels;
  }

  /** Returns text such as {@code the communicator from split() at call 3 of the world}. */
  String communicator() {
    if (!name.isEmpty()) {
      return "the communicator \"" + name + '"';
    }
    return origin == null ? WORLD : "the communicator from " + origin;
  }

  /** Returns text to follow a call, which are empty for the world. */
  String where() {
    return origin == null && name.isEmpty() ? "" : " on " + communicator();
  }

  /** Returns text such as {@code call 41, allReduce(1000 float32, SUM)}. */
  String call(CallRecord call) {
    return "call "
        + call.number()
        + ", "
        + CallFormatter.signature(call.signature())
        + label(call.number());
  }

  /** Returns text such as {@code call 41, allReduce}, with the communicator unless the world. */
  String latestCall(CallLog log) {
    long number = log.latest();
    String method = log.find(number).map(call -> ", " + call.signature().operation()).orElse("");
    return "call " + number + method + label(number) + where();
  }

  /** Returns text to follow a call, which are empty if it has no label. */
  String label(long number) {
    return labels == null || number <= unlabelledCalls
        ? ""
        : " [" + labels.apply(number - unlabelledCalls - 1) + "]";
  }
}
