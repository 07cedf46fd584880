package io.ccl.cli.launch;

import io.ccl.spi.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Starts a job's ranks on this node, and leaves no process or file behind however it ends. */
public final class Launcher implements AutoCloseable {
  /** Asks a rank's runtime to make a file when it sees another rank fail. */
  private static final String MARKER_FLAG = "-Dio.ccl.launcher.peerFailureMarker=";

  /** How long the last output may take after a signal, since its reader may have stopped. */
  private static final Duration LAST_OUTPUT_TIME = Duration.ofSeconds(5);

  private final LaunchOptions options;
  private final Settings settings;
  private final List<List<String>> pins;
  private final Path directory;
  private final @Nullable Path sharedMemory;
  private final CleanupProcess cleanup;
  private final Output output = new Output();
  private final Thread onSignal = new Thread(this::interrupt, "ccl-shutdown");
  private @Nullable Attempt current;
  private boolean interrupted;

  /**
   * Checks the options and settings, and makes the job's directories.
   *
   * @param foreignBackend whether the program brings its own backend, in which case the launcher
   *     cannot check the settings
   */
  public Launcher(LaunchOptions options, boolean foreignBackend) throws IOException {
    options.validate();
    if (!foreignBackend) {
      SettingsCheck.run(options);
    }
    this.options = options;
    this.settings = options.settings();
    int ranks = options.localRanks;
    this.pins = options.pin ? Pinning.prefixes(ranks) : Collections.nCopies(ranks, List.of());
    String name = "ccl-job-" + randomHex(8);
    String temporary = System.getenv().getOrDefault("TMPDIR", "");
    this.directory =
        Path.of(temporary.isEmpty() ? System.getProperty("java.io.tmpdir") : temporary, name)
            .toAbsolutePath();
    // A multi-node job may have several launchers on one host, which must share the directory.
    Path memory = Path.of(settings.text("shm.dir").orElse("/dev/shm")).toAbsolutePath();
    boolean own = options.nodes == 1 && Files.isDirectory(memory) && Files.isWritable(memory);
    this.sharedMemory = own ? memory.resolve(name + "-shm") : null;
    this.cleanup =
        new CleanupProcess(
            sharedMemory == null ? List.of(directory) : List.of(directory, sharedMemory));
    Runtime.getRuntime().addShutdownHook(onSignal);
  }

  /** Runs a class of this command line on every rank, and returns the job's exit status. */
  public static int runBuiltIn(LaunchOptions options, Class<?> mainClass, List<String> args)
      throws IOException, InterruptedException {
    List<Path> extra = UserPaths.expand(options.classPath == null ? "" : options.classPath);
    try (Launcher launcher =
        new Launcher(options, UserPaths.haveForeignBackend(extra, List.of()))) {
      return launcher.run(RankCommand.builtIn(mainClass, extra, args), LaunchPolicy.BUILT_IN);
    }
  }

  /** Makes a private directory that lasts as long as the job. */
  public Path newDirectory(String name) throws IOException {
    return Files.createDirectory(directory.resolve(name));
  }

  /** Runs the program on every rank of this node, and returns the job's exit status. */
  public int run(RankCommand program, LaunchPolicy policy)
      throws IOException, InterruptedException {
    for (int restarts = 0; ; restarts++) {
      Attempt attempt = new Attempt(cleanup, output, policy);
      if (!begin(attempt)) {
        return 1;
      }
      startRanks(attempt, program, restarts);
      int status = attempt.await();
      if (status == 0 || restarts == policy.maxRestarts() || wasInterrupted()) {
        return output.status(status);
      }
      output.report("restart " + (restarts + 1) + " of " + policy.maxRestarts());
      if (options.nodes > 1) {
        // New ranks must not meet old ones that other launchers have yet to stop.
        Thread.sleep(Attempt.REPORT_TIME.plus(policy.grace()).plusSeconds(1));
      }
    }
  }

  @Override
  public void close() throws IOException {
    try {
      Runtime.getRuntime().removeShutdownHook(onSignal);
    } catch (IllegalStateException shuttingDown) {
      return; // The hook is cleaning up.
    }
    cleanup.close();
  }

  private void startRanks(Attempt attempt, RankCommand program, int restarts) throws IOException {
    // System properties would override the environment variables that the launcher sets.
    List<String> flags = new ArrayList<>(options.jvmFlags);
    flags.removeIf(flag -> flag.startsWith("-Dccl.shm.dir=") && sharedMemory != null);
    flags.removeIf(flag -> flag.startsWith("-Dccl.backend="));
    flags.removeIf(flag -> flag.startsWith("-Dccl.rendezvous=") && options.rendezvous != null);
    ProcessBuilder builder = new ProcessBuilder();
    Map<String, String> environment = builder.environment();
    environment.put("CCL_WORLD_SIZE", Integer.toString(options.worldSize()));
    environment.put("CCL_RESTART_COUNT", Integer.toString(restarts));
    environment.put(
        "CCL_RENDEZVOUS",
        options.nodes > 1 || options.rendezvous != null
            ? settings.text("rendezvous").orElse("")
            : newDirectory("rendezvous-" + restarts).toString());
    settings.text("backend").ifPresent(backend -> environment.put("CCL_BACKEND", backend));
    if (options.nodes == 1) {
      environment.put("CCL_TOKEN", randomHex(32));
    }
    if (sharedMemory != null) {
      environment.put("CCL_SHM_DIR", sharedMemory.toString());
    }
    for (int local = 0; local < options.localRanks; local++) {
      int rank = options.firstRank() + local;
      List<String> command = new ArrayList<>(cleanup.rankPrefix());
      command.addAll(pins.get(local));
      Path marker = directory.resolve("peer-failure-" + restarts + "-" + rank);
      List<String> ownFlags = new ArrayList<>(flags);
      ownFlags.addFirst(MARKER_FLAG + marker);
      command.addAll(program.command(ownFlags));
      environment.put("CCL_RANK", Integer.toString(rank));
      builder.command(command).redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.PIPE);
      attempt.start(rank, builder, marker);
    }
  }

  private synchronized boolean begin(Attempt attempt) {
    if (!interrupted) {
      current = attempt;
    }
    return !interrupted;
  }

  private synchronized boolean wasInterrupted() {
    return interrupted;
  }

  private void interrupt() {
    Attempt attempt;
    synchronized (this) {
      interrupted = true;
      attempt = current;
    }
    try (cleanup) {
      if (attempt != null) {
        attempt.stop();
        if (!endsWithin(LAST_OUTPUT_TIME, () -> finishOutput(attempt))) {
          String loss = "ccl: the ranks' last output was not passed on in time, and may be lost";
          var _ = endsWithin(Duration.ofSeconds(1), () -> System.err.println(loss));
        }
      }
    } catch (IOException | InterruptedException e) {
      System.err.println("ccl: while stopping the ranks: " + e);
    }
  }

  private static boolean endsWithin(Duration limit, Runnable task) throws InterruptedException {
    return Thread.ofPlatform().daemon().name("ccl-last-output").start(task).join(limit);
  }

  private static void finishOutput(Attempt attempt) {
    try {
      attempt.finishOutput();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Reads the kernel's generator directly: SecureRandom is slow to load. */
  private static String randomHex(int bytes) throws IOException {
    try (InputStream random = Files.newInputStream(Path.of("/dev/urandom"))) {
      return HexFormat.of().formatHex(random.readNBytes(bytes));
    }
  }
}
