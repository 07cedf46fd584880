package io.ccl.algorithms.model;

import io.ccl.spi.Collective;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.Collectors;

/** Prints the model's figures. scripts/model runs it, and says how. */
final class Report {
  private Report() {}

  public static void main(String[] args) {
    if (args.length != 5 || !args[0].matches("compare|growth")) {
      throw new IllegalArgumentException(
          "usage: scripts/model compare|growth COLLECTIVES RANKS RANKS_PER_HOST BYTES");
    }
    for (String name : args[1].split(",", -1)) {
      Collective collective = Collective.valueOf(name.toUpperCase(Locale.ROOT));
      for (long perHost : numbers(args[3])) {
        for (long bytes : numbers(args[4])) {
          for (long ranks : numbers(args[2])) {
            ModelledCall job = new ModelledCall(collective, (int) ranks, (int) perHost, bytes);
            System.out.printf(
                "%s of %d B, %d ranks, %d a host: %s%n",
                name, bytes, ranks, perHost, args[0].equals("growth") ? growth(job) : compare(job));
          }
        }
      }
    }
  }

  private static String growth(ModelledCall job) {
    ModelledCall.Footprint most = job.footprint();
    OptionalDouble time = job.time("");
    return "%s, %d rounds, %d peers, %d B of scratch, %s"
        .formatted(
            most.algorithm(),
            most.rounds(),
            most.peers(),
            most.scratchBytes(),
            time.isPresent() ? Math.round(time.getAsDouble()) + " us" : "too large to time");
  }

  /** Lists microseconds from the fastest on, with a star at the built-in choice. */
  private static String compare(ModelledCall job) {
    String choice = job.choice();
    return job.times().entrySet().stream()
        .sorted(Map.Entry.comparingByValue())
        .map(
            e ->
                (e.getKey().equals(choice) ? "*" : "")
                    + e.getKey()
                    + " "
                    + Math.round(e.getValue()))
        .collect(Collectors.joining(", "));
  }

  private static long[] numbers(String list) {
    return Arrays.stream(list.split(",", -1)).mapToLong(Report::number).toArray();
  }

  private static long number(String text) {
    int shift = text.endsWith("K") ? 10 : text.endsWith("M") ? 20 : 0;
    return Long.parseLong(shift == 0 ? text : text.substring(0, text.length() - 1)) << shift;
  }
}
