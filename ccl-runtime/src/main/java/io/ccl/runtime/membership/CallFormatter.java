package io.ccl.runtime.membership;

import io.ccl.runtime.net.ControlMessage.LogReport;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.trace.CallRecord;
import io.ccl.runtime.trace.CallSignature;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Describes calls, and the differences between them, for error messages. */
final class CallFormatter {
  private static final int MOST_VALUES_SHOWN = 16;

  private record Field(String name, Function<CallSignature, String> value) {}

  private CallFormatter() {}

  /** Returns {@code toString}, or the name of the class if a user's override of it throws. */
  static String describe(Throwable cause) {
    try {
      return String.valueOf(cause.toString());
    } catch (OutOfMemoryError e) {
      throw e;
    } catch (Throwable e) {
      return cause.getClass().getName();
    }
  }

  /** Returns what a member is doing, to follow its name. */
  static String activity(@Nullable LogReport report, boolean answering, CallNames names) {
    String silent = "does not answer (it is paused, swapping or cut off)";
    if (report == null || (!answering && report.calls().isEmpty())) {
      return silent;
    }
    String waiting = report.waiting().isEmpty() ? "" : " and is stalled on " + report.waiting();
    if (report.calls().isEmpty()) {
      return "has made no call" + waiting;
    }
    CallRecord last = report.calls().getLast();
    if (!answering) {
      return silent + ", and was last seen at " + names.call(last);
    }
    return (last.ended() ? "last made " : "is in ") + names.call(last) + waiting;
  }

  /** Returns how the members differ in a call, by the reports that they gave. */
  static String mismatch(long number, @Nullable LogReport[] reports, CallNames names) {
    Map<Integer, CallRecord> calls = new TreeMap<>();
    BitSet behind = new BitSet();
    for (int rank = 0; rank < reports.length; rank++) {
      LogReport report = reports[rank];
      if (report != null) {
        behind.set(rank, report.latest() < number);
        for (CallRecord call : report.calls()) {
          if (call.number() == number) {
            calls.put(rank, call);
          }
        }
      }
    }
    String rest =
        (behind.isEmpty() ? "" : " (not yet called by " + RankSets.words(behind) + ")")
            + (names.where().isEmpty() ? "" : "," + names.label(number) + names.where());
    Map<String, BitSet> operations = group(calls, call -> call.signature().operation());
    if (operations.size() != 1) {
      String each = contrast(group(calls, call -> signature(call.signature())));
      return "call " + number + ": operation is " + each + rest;
    }
    String subject = "call " + number + ", " + operations.keySet().iterator().next() + ": ";
    StringJoiner differences = new StringJoiner("; ");
    for (Field field : fields()) {
      Map<String, BitSet> values = group(calls, call -> field.value.apply(call.signature()));
      if (values.size() > 1) {
        differences.add(field.name + " is " + contrast(values));
      }
    }
    if (differences.length() == 0) {
      differences.add(
          "the arguments shown in the log agree, but the ranks differ in a setting or in an earlier"
              + " call that is no longer kept: stamp is "
              + contrast(group(calls, call -> Long.toHexString(call.stamp()))));
    }
    return subject + differences + rest;
  }

  private static List<Field> fields() {
    return List.of(
        new Field("type", CallSignature::type),
        new Field("operator", CallSignature::op),
        new Field("count", signature -> number(signature.count())),
        new Field("root", signature -> number(signature.root())),
        new Field("detail", CallSignature::detail));
  }

  static String signature(CallSignature call) {
    List<String> parts = new ArrayList<>();
    parts.add((number(call.count()) + " " + call.type()).strip());
    parts.add(call.op());
    parts.add(call.root() == CallSignature.NONE ? "" : "root " + call.root());
    parts.add(call.detail());
    parts.removeIf(String::isEmpty);
    return call.operation() + "(" + String.join(", ", parts) + ")";
  }

  private static String number(long value) {
    return value == CallSignature.NONE ? "" : Long.toString(value);
  }

  private static Map<String, BitSet> group(
      Map<Integer, CallRecord> calls, Function<CallRecord, String> value) {
    Map<String, BitSet> groups = new LinkedHashMap<>();
    calls.forEach(
        (rank, call) -> groups.computeIfAbsent(value.apply(call), _ -> new BitSet()).set(rank));
    return groups;
  }

  /** Returns text such as {@code 1000 on rank 0 but 998 on ranks 1-3}. */
  private static String contrast(Map<String, BitSet> values) {
    StringBuilder text = new StringBuilder();
    int shown = 0;
    for (Map.Entry<String, BitSet> each : values.entrySet()) {
      if (shown == MOST_VALUES_SHOWN) {
        return text + ", and " + (values.size() - shown) + " more values";
      }
      text.append(shown == 0 ? "" : shown == 1 ? " but " : ", ");
      text.append(each.getKey().isEmpty() ? "none" : each.getKey());
      text.append(" on ").append(RankSets.words(each.getValue()));
      shown++;
    }
    return text.toString();
  }
}
