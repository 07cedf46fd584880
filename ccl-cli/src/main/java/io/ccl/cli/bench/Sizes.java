package io.ccl.cli.bench;

import io.ccl.CclOptions;
import io.ccl.cli.support.UsageException;
import io.ccl.spi.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say which sizes are timed. */
final class Sizes {
  private static final long DEFAULT_FIRST = 8;

  /** As in nccl-tests, where a factor of 1 asks for a fixed step. */
  private static final long DEFAULT_STEP = 1 << 20;

  private static final long LIMIT = 1L << 40;
  private static final int MAX_SIZES = 10_000;

  @Option(
      names = {"-b", "--minbytes"},
      paramLabel = "SIZE",
      description = "The first size, such as 8, 64K or 1M (default: 8).")
  @Nullable String first;

  @Option(
      names = {"-e", "--maxbytes"},
      paramLabel = "SIZE",
      description = "The last size (default: ${DEFAULT-VALUE}).")
  String last;

  @Option(
      names = {"-f", "--stepfactor"},
      paramLabel = "N",
      description =
          "The factor between sizes, or 1 for steps of -i or 1M (default: ${DEFAULT-VALUE}).")
  int factor = 8;

  @Option(
      names = {"-i", "--stepbytes"},
      paramLabel = "SIZE",
      description = "A fixed step between sizes, instead of a factor.")
  @Nullable String step;

  Sizes(String defaultLast) {
    this.last = defaultLast;
  }

  /** Returns the sizes in bytes, rising. */
  List<Long> list() {
    long from = first == null ? DEFAULT_FIRST : bytes("-b", first);
    long to = bytes("-e", last);
    from = first == null ? Math.min(from, to) : from;
    long increment = step != null ? bytes("-i", step) : factor == 1 ? DEFAULT_STEP : 0;
    UsageException.unless(from <= to, "-b " + first + " is more than -e " + last);
    UsageException.unless(
        factor >= 1 && factor <= 1 << 20, "-f is " + factor + ", but takes 1 to 1048576");
    UsageException.unless(step == null || increment > 0, "-i must be more than 0");
    List<Long> sizes = new ArrayList<>();
    for (long size = from; size <= to; ) {
      UsageException.unless(
          sizes.size() < MAX_SIZES, "that is over " + MAX_SIZES + " sizes; raise -i");
      sizes.add(size);
      size = increment > 0 ? size + increment : Math.max(1, size * factor);
    }
    return sizes;
  }

  /** Parses a size with the syntax of settings. */
  private static long bytes(String flag, String text) {
    if (text.strip().equals("0")) {
      return 0;
    }
    CclOptions options = CclOptions.builder().setting("size", text).build();
    long bytes;
    try {
      bytes = Settings.of(options, Map.of(), Map.of()).bytes("size", -1);
    } catch (IllegalArgumentException unreadable) {
      bytes = -1;
    }
    UsageException.unless(
        bytes > 0 && bytes <= LIMIT,
        flag + " is \"" + text + "\", but takes a size such as 8, 64K or 128M, up to 1024G");
    return bytes;
  }
}
