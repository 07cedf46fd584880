package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Discovery for a launcher's ranks on one host, through a directory in {@code java.io.tmpdir}.
 *
 * <p>Ranks may have different temporary directories. So after a second of waiting, rank 0 copies
 * its {@link Announcement} to {@code /tmp} and opens a {@link LivenessPort}. If the job has a
 * token, that port serves the announcement too. Without a token the announcement is the job's only
 * secret, so the port only shows that rank 0 is there, and a rank that cannot read the file fails
 * at once.
 */
final class LocalDiscovery implements Discovery {
  private static final long PROBE_NANOS = SECONDS.toNanos(1);
  private static final Path COMMON = Path.of("/tmp");

  private final String job;
  private final ProcessInfo self;
  private final Optional<String> token;
  private final Settings settings;
  private final Path ownDirectory;
  private final DirectoryDiscovery own;
  private final LivenessPort livenessPort;
  private final long startedAt = System.nanoTime();
  private long askedAt = startedAt;
  private boolean triedCopy;
  private @Nullable DirectoryDiscovery common;
  private @Nullable Announcement received;

  LocalDiscovery(String job, ProcessInfo self, Optional<String> token, Settings settings) {
    this.job = job;
    this.self = self;
    this.token = token;
    this.settings = settings;
    this.ownDirectory = LocalJobs.directory(Path.of(System.getProperty("java.io.tmpdir")));
    this.own = new DirectoryDiscovery(ownDirectory, job, self, token, settings);
    this.livenessPort = new LivenessPort(job);
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    return own.open(reactor);
  }

  @Override
  public void poll(ControlReactor reactor) throws IOException {
    own.poll(reactor);
    if (System.nanoTime() - startedAt > PROBE_NANOS) {
      if (!triedCopy) {
        triedCopy = true;
        publishCopy();
      }
      livenessPort.answer(token.isPresent() ? own.published().toBytes() : new byte[0]);
    }
  }

  @Override
  public Endpoint find() throws IOException {
    if (System.nanoTime() - askedAt > PROBE_NANOS && !own.isPublished()) {
      Optional<byte[]> answer = livenessPort.ask();
      askedAt = System.nanoTime();
      // Check again: rank 0 may have written the file during the probe.
      if (answer.isPresent() && !own.isPublished()) {
        received =
            token.isPresent() && answer.get().length > 0
                ? Announcement.parse(answer.get())
                : readCopy();
      }
    }
    return received == null || own.isPublished() ? own.find() : received.endpoint(self, token);
  }

  @Override
  public boolean mayBeStale() {
    return true;
  }

  @Override
  public String describe() {
    return own.describe();
  }

  @Override
  public void close() {
    livenessPort.close();
    own.close();
    if (common != null) {
      common.close();
    }
  }

  private void publishCopy() {
    try {
      common = inCommonDirectory();
      if (common != null) {
        common.publish(own.published(), true);
      }
    } catch (IOException unusable) {
      // A rank that needs the copy reports that it is missing.
    }
  }

  private Announcement readCopy() throws IOException {
    DirectoryDiscovery discovery = inCommonDirectory();
    if (discovery == null || !discovery.isPublished()) {
      throw new CclException(
          ("rank 0 is waiting on this host, but not " + describe() + ": the ranks have separate")
              + " temporary directories. On all of them, set CCL_TOKEN to the same secret, or"
              + " CCL_RENDEZVOUS to a directory that they share");
    }
    return discovery.read();
  }

  /** Returns null if {@code /tmp} cannot be used, or is this rank's temporary directory anyway. */
  private @Nullable DirectoryDiscovery inCommonDirectory() {
    try {
      if (!Files.isDirectory(COMMON)) {
        return null;
      }
      Path directory = LocalJobs.directory(COMMON);
      return Files.isSameFile(directory, ownDirectory)
          ? null
          : new DirectoryDiscovery(directory, job, self, token, settings);
    } catch (IOException | CclException unusable) {
      return null;
    }
  }
}
