package io.ccl.cli.trace;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ccl.cli.trace.Dump.Call;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes dumps in Chrome's trace event format, which Perfetto opens: a process for each rank, and
 * in it a track for each communicator.
 */
final class Timeline {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private final JsonGenerator json;
  private final long origin;
  private final Map<String, Integer> processes = new HashMap<>();
  private int lastId;

  private Timeline(JsonGenerator json, long origin) {
    this.json = json;
    this.origin = origin;
  }

  static void write(List<List<Dump>> communicators, OutputStream out) throws IOException {
    List<Dump> dumps = communicators.stream().flatMap(List::stream).toList();
    long origin =
        dumps.stream().flatMap(d -> d.calls().stream()).mapToLong(Call::start).min().orElse(0);
    try (JsonGenerator json = MAPPER.createGenerator(out)) {
      json.writeStartObject();
      json.writeArrayFieldStart("traceEvents");
      Timeline timeline = new Timeline(json, origin);
      for (Dump dump : dumps) {
        timeline.add(dump);
      }
      json.writeEndArray();
      json.writeEndObject();
    }
  }

  private void add(Dump dump) throws IOException {
    int pid = processes.computeIfAbsent(dump.job() + " " + dump.jobRank(), _ -> ++lastId);
    int tid = ++lastId;
    boolean world = dump.job().equals(dump.communicator());
    String process = "rank " + dump.jobRank() + " on " + dump.host() + ", job " + dump.job();
    event("M", "process_name", pid, tid, Map.of("args", Map.of("name", process)));
    String track = world ? "world" : "rank " + dump.rank() + " of " + dump.communicator();
    event("M", "thread_name", pid, tid, Map.of("args", Map.of("name", track)));
    for (Call call : dump.calls()) {
      Map<String, Object> args =
          Map.of("number", call.number(), "call", call.arguments().toString());
      event(
          "X",
          call.arguments().operation() + (call.ended() ? "" : " (unfinished)"),
          pid,
          tid,
          Map.of("ts", micros(call.start()), "dur", call.duration() / 1e3, "args", args));
    }
    if (dump.failure() != null) {
      Map<String, String> args = Map.of("failure", dump.failure());
      event(
          "i", "failed", pid, tid, Map.of("ts", micros(dump.writtenAt()), "s", "t", "args", args));
    }
  }

  private double micros(long wallNanos) {
    return Math.max(0, wallNanos - origin) / 1e3;
  }

  private void event(String phase, String name, int pid, int tid, Map<String, ?> more)
      throws IOException {
    json.writeStartObject();
    json.writeStringField("ph", phase);
    json.writeStringField("name", name);
    json.writeNumberField("pid", pid);
    json.writeNumberField("tid", tid);
    for (Map.Entry<String, ?> field : more.entrySet()) {
      json.writeObjectField(field.getKey(), field.getValue());
    }
    json.writeEndObject();
  }
}
