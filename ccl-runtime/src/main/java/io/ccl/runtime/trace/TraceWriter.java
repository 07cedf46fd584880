package io.ccl.runtime.trace;

import io.ccl.CclException;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Writes a member's recent calls as JSON, in the format that docs/failures.md describes. */
public final class TraceWriter {
  private static final int FORMAT_VERSION = 1;

  private TraceWriter() {}

  public static Path write(TraceSource source, @Nullable CclException failure, Path directory) {
    String name = "ccl-trace-" + hex(source.job()) + "-" + hex(source.communicator()) + "-rank";
    Path draft =
        directory.resolve(name + source.rank() + "." + Thread.currentThread().threadId() + ".part");
    try {
      if (!Files.isDirectory(directory)) {
        Files.createDirectories(directory);
      }
      try {
        Files.writeString(draft, json(source, failure));
        return rename(draft, name + source.rank());
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw new CclException("cannot write a trace in " + directory + ": " + e, e);
    }
  }

  private static synchronized Path rename(Path draft, String name) throws IOException {
    for (int dump = 1; ; dump++) {
      try {
        return Files.move(
            draft, draft.resolveSibling(name + (dump == 1 ? "" : "-" + dump) + ".json"));
      } catch (FileAlreadyExistsException earlierDump) {
        // Keep it, and try the next number.
      }
    }
  }

  private static String json(TraceSource source, @Nullable CclException failure) {
    List<CallRecord> calls = source.log().since(1);
    long nanoTime = System.nanoTime();
    long wallNanos = ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
    StringJoiner lines = new StringJoiner(",\n", "[\n", "]");
    for (CallRecord call : calls) {
      CallSignature signature = call.signature();
      lines.add(
          new Fields()
              .raw("number", call.number())
              .text("operation", signature.operation())
              .text("type", signature.type())
              .text("op", signature.op())
              .raw("count", signature.count())
              .raw("root", signature.root())
              .text("detail", signature.detail())
              .text("stamp", hex(call.stamp()))
              .raw("start", wallNanos - (nanoTime - call.startNanos()))
              .raw("duration", (call.ended() ? call.endNanos() : nanoTime) - call.startNanos())
              .raw("ended", call.ended())
              .toString());
    }
    return new Fields()
            .text("format", "ccl-trace")
            .raw("version", FORMAT_VERSION)
            .text("job", hex(source.job()))
            .text("communicator", hex(source.communicator()))
            .raw("jobRank", source.jobRank())
            .raw("rank", source.rank())
            .raw("size", source.size())
            .text("host", source.host())
            .raw("pid", source.pid())
            .raw("writtenAt", wallNanos)
            .raw("failure", failure == null ? "null" : json(failure))
            .raw("calls", lines)
        + "\n";
  }

  private static Fields json(CclException failure) {
    return new Fields()
        .text("type", failure.getClass().getSimpleName())
        .text("message", String.valueOf(failure.getMessage()));
  }

  private static String hex(long value) {
    return HexFormat.of().toHexDigits(value);
  }

  /** A JSON object, all in ASCII. */
  private static final class Fields {
    private final StringJoiner fields = new StringJoiner(",", "{", "}");

    Fields raw(String name, Object value) {
      fields.add("\"" + name + "\":" + value);
      return this;
    }

    Fields text(String name, String value) {
      StringBuilder quoted = new StringBuilder("\"");
      for (int i = 0; i < value.length(); i++) {
        char each = value.charAt(i);
        if (each < ' ' || each > '~' || each == '"' || each == '\\') {
          quoted.append("\\u").append(HexFormat.of().toHexDigits(each));
        } else {
          quoted.append(each);
        }
      }
      return raw(name, quoted.append('"'));
    }

    @Override
    public String toString() {
      return fields.toString();
    }
  }
}
