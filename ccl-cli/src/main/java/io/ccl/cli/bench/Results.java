package io.ccl.cli.bench;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** All that one benchmark found. The components' names are the keys of its JSON. */
record Results(String format, int version, Setup setup, List<Row> rows) {
  Results(Setup setup, List<Row> rows) {
    this("ccl-bench", 1, setup, rows);
  }

  /** What ran, and where. */
  record Setup(
      String operation,
      int ranks,
      String backend,
      String transport,
      String memory,
      boolean changingInputs,
      boolean rewrittenInputs,
      boolean usedJvm,
      int batches,
      Average average,
      String ccl,
      String java,
      String system,
      int processors) {}

  /** One size. A placement that was not measured is null, as are an unused operator and root. */
  record Row(
      long bytes,
      long count,
      String type,
      @Nullable String op,
      @Nullable Integer root,
      @Nullable Figures outOfPlace,
      @Nullable Figures inPlace) {
    /**
     * Returns the figures for p50, p99, alloc and algorithm, which a row shows for one placement.
     */
    Figures main() {
      return inPlace != null ? inPlace : Objects.requireNonNull(outOfPlace);
    }

    List<Figures> measured() {
      return outOfPlace != null && inPlace != null ? List.of(outOfPlace, inPlace) : List.of(main());
    }
  }

  /** One size in one placement. What was not asked for is null. */
  record Figures(
      double timeUs,
      double algbwGBps,
      double busbwGBps,
      @Nullable Long wrong,
      @Nullable Double p50Us,
      @Nullable Double p99Us,
      int samples,
      int callsPerBatch,
      double allocatedBytesPerCall,
      String algorithm) {}

  long countWrong() {
    return rows.stream()
        .flatMap(row -> row.measured().stream())
        .mapToLong(figures -> figures.wrong() == null ? 0 : figures.wrong())
        .sum();
  }

  String json() {
    try {
      return new ObjectMapper().writerWithDefaultPrettyPrinter().writeValueAsString(this) + "\n";
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
