package io.ccl.backend.aeron;

import io.ccl.spi.Settings;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The validated settings of the Aeron backends.
 *
 * @param termBytes the term length, or 0 to fit it to the free space
 * @param linkMtu the largest IP packet, if it overrides the interface's MTU
 * @param silence how long a peer, a client or a driver may be silent
 * @param shortage how long opening a stream waits for heap or descriptors. It is below the job's
 *     timeouts, so that the user sees the real cause.
 */
record AeronSettings(
    Optional<Path> externalDriver,
    Path shmDirectory,
    int termBytes,
    Optional<Integer> linkMtu,
    List<Integer> ports,
    Duration silence,
    Duration shortage) {
  private static final String DIRECTORY = "aeron.dir";
  private static final String TERM_LENGTH = "aeron.term.length";
  private static final String MTU = "aeron.mtu";
  static final Set<String> NAMES = Set.of(DIRECTORY, TERM_LENGTH, MTU);

  static final int MIN_TERM_BYTES = 64 * 1024;
  static final int MAX_TERM_BYTES = 256 * 1024 * 1024;

  /** Several of Aeron's own keep-alive intervals. */
  private static final Duration MIN_SILENCE = Duration.ofSeconds(2);

  private static final Duration MAX_SILENCE = Duration.ofDays(365);
  private static final Duration MAX_SHORTAGE = Duration.ofSeconds(5);

  static AeronSettings of(Settings settings) {
    long term = settings.bytes(TERM_LENGTH, 0);
    if (term != 0 && (Long.bitCount(term) != 1 || term < MIN_TERM_BYTES || term > MAX_TERM_BYTES)) {
      throw settings.invalid(TERM_LENGTH, "a power of two from 64KiB to 256MiB");
    }
    Duration silence = Collections.max(List.of(settings.heartbeatTimeout(), MIN_SILENCE));
    return new AeronSettings(
        path(settings, DIRECTORY),
        path(settings, "shm.dir").orElseGet(AeronSettings::defaultShmDirectory),
        (int) term,
        settings.integer(MTU, 576, 65536),
        settings.ports(),
        Collections.min(List.of(silence, MAX_SILENCE)),
        Collections.min(
            List.of(MAX_SHORTAGE, silence.dividedBy(2), settings.timeout().dividedBy(2))));
  }

  private static Optional<Path> path(Settings settings, String name) {
    try {
      return settings.text(name).map(text -> Path.of(text).toAbsolutePath());
    } catch (InvalidPathException e) {
      throw settings.invalid(name, "the path of a directory");
    }
  }

  private static Path defaultShmDirectory() {
    Path shm = Path.of("/dev/shm");
    return Files.isDirectory(shm) ? shm : Path.of(System.getProperty("java.io.tmpdir"));
  }
}
