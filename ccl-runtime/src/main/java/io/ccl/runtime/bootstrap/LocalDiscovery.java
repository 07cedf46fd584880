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
 * Where the ranks meet that a launcher has put on one host: a directory in {@code java.io.tmpdir}.
 *
 * <p>That may differ from rank to rank. So a rank 0 that has to wait copies its notice to {@code
 * /tmp}, and opens a {@link LivenessPort}. If there is a token, the beacon gives out the notice
 * too. If not, the notice is the job's only secret, and the beacon only lets a rank that cannot
 * read it fail at once.
 */
final class LocalDiscovery implements Discovery {
  private static final long BEACON_NANOS = SECONDS.toNanos(1);
  private static final Path COMMON = Path.of("/tmp");

  private final String job;
  private final ProcessInfo card;
  private final Optional<String> token;
  private final Settings settings;
  private final Path ownDirectory;
  private final DirectoryDiscovery own;
  private final LivenessPort beacon;
  private final long startedAt = System.nanoTime();
  private long askedAt = startedAt;
  private boolean triedCopy;
  private @Nullable DirectoryDiscovery common;
  private @Nullable Announcement heard;

  LocalDiscovery(String job, ProcessInfo card, Optional<String> token, Settings settings) {
    this.job = job;
    this.card = card;
    this.token = token;
    this.settings = settings;
    this.ownDirectory = LocalJobs.directory(Path.of(System.getProperty("java.io.tmpdir")));
    this.own = new DirectoryDiscovery(ownDirectory, job, card, token, settings);
    this.beacon = new LivenessPort(job);
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    return own.open(reactor);
  }

  @Override
  public void tend(ControlReactor reactor) throws IOException {
    own.tend(reactor);
    if (System.nanoTime() - startedAt > BEACON_NANOS) {
      if (!triedCopy) {
        triedCopy = true;
        copyNotice();
      }
      beacon.answer(token.isPresent() ? own.posted().toBytes() : new byte[0]);
    }
  }

  @Override
  public Endpoint find() throws IOException {
    if (System.nanoTime() - askedAt > BEACON_NANOS && !own.hasNotice()) {
      Optional<byte[]> answer = beacon.ask();
      askedAt = System.nanoTime();
      // Rank 0 may have come while this rank was asking.
      if (answer.isPresent() && !own.hasNotice()) {
        heard =
            token.isPresent() && answer.get().length > 0
                ? Announcement.parse(answer.get())
                : copy();
      }
    }
    return heard == null || own.hasNotice() ? own.find() : heard.endpoint(card, token);
  }

  @Override
  public boolean mayBeStale() {
    return true;
  }

  @Override
  public String words() {
    return own.words();
  }

  @Override
  public void close() {
    beacon.close();
    own.close();
    if (common != null) {
      common.close();
    }
  }

  private void copyNotice() {
    try {
      common = inCommonDirectory();
      if (common != null) {
        common.post(own.posted(), true);
      }
    } catch (IOException unusable) {
      // A rank that needs the copy says so.
    }
  }

  private Announcement copy() throws IOException {
    DirectoryDiscovery discovery = inCommonDirectory();
    if (discovery == null || !discovery.hasNotice()) {
      throw new CclException(
          ("rank 0 is waiting on this host, but not " + words() + ": the ranks have separate")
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
          : new DirectoryDiscovery(directory, job, card, token, settings);
    } catch (IOException | CclException unusable) {
      return null;
    }
  }
}
