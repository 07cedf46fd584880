package io.ccl.cli.trace;

import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;

/** Jazzer's target: any bytes are either refused, or diagnosed in lines of plain text. */
public final class TraceFuzzer {
  private TraceFuzzer() {}

  /** Takes several dumps, with a zero byte between each and the next. */
  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    DumpReader reader = new DumpReader();
    Merged merged = new Merged();
    for (int from = 0, to = 0; to <= input.length; to++) {
      if (to == input.length || input[to] == 0) {
        try {
          merged.add(reader.read(Arrays.copyOfRange(input, from, to)));
        } catch (UsageException refusal) {
          requirePlain(refusal.getMessage());
        }
        from = to + 1;
      }
    }
    for (List<Dump> dumps : merged.communicators()) {
      Diagnosis.of(dumps).forEach(TraceFuzzer::requirePlain);
    }
    Timeline.write(merged.communicators(), OutputStream.nullOutputStream());
  }

  private static void requirePlain(String line) {
    if (line.isBlank() || line.chars().anyMatch(Character::isISOControl)) {
      throw new AssertionError("not a plain line: " + line);
    }
  }
}
