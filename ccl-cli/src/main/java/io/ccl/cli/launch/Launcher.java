package io.ccl.cli.launch;

import io.ccl.spi.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Starts a job's ranks on this node, and leaves no process or file behind however it ends. */
public final class Launcher implements AutoCloseable {
  /** How long the last output may take after a signal, since its reader may have stopped. */
  private static final Duration LAST_OUTPUT_TIME = Duration.ofSeconds(5);

  private final LaunchOptions options;
  private final ElasticOptions elastic;

  /** The job to join, if that is the one on this host. */
  private final @Nullable LocalJob localJob;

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
    this(options, new ElasticOptions(), foreignBackend);
  }

  /** As the other constructor, for a job that may be elastic. */
  public Launcher(LaunchOptions options, ElasticOptions elastic, boolean foreignBackend)
      throws IOException {
    options.validate();
    elastic.validate(options);
    if (!foreignBackend) {
      SettingsCheck.run(options);
    }
    this.options = options;
    this.elastic = elastic;
    this.settings = options.settings();
    this.localJob =
        elastic.joins() && settings.text("rendezvous").isEmpty()
            ? LocalJob.find(null, "name the job with --rendezvous and CCL_TOKEN")
            : null;
    int ranks = options.localRanks;
    this.pins = options.pin ? Pinning.prefixes(ranks) : Collections.nCopies(ranks, List.of());
    String name = LocalJob.PREFIX + randomHex(8);
    this.directory = LocalJob.parent().resolve(name);
    // A multi-node job may have several launchers on one host, which must share the directory.
    Path memory = Path.of(settings.text("shm.dir").orElse("/dev/shm")).toAbsolutePath();
    boolean own = isOnlyLauncher() && Files.isDirectory(memory) && Files.isWritable(memory);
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
      int status = run(attempt, new RankStarter(attempt, template(program, restarts)));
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

  private int run(Attempt attempt, RankStarter starter) throws IOException, InterruptedException {
    LocalJob.describe(directory, starter.environment());
    if (elastic.isOn()) {
      return new Replacements(
              attempt, starter, output, elastic.maxReplacements(), elastic.leastLocalRanks(options))
          .run(elastic.joins());
    }
    for (int slot = 0; slot < starter.slots(); slot++) {
      starter.start(slot, false);
    }
    return attempt.await();
  }

  /** Returns whether the job is this launcher's alone, or is joined only through its directory. */
  private boolean isOnlyLauncher() {
    return options.nodes == 1
        && !elastic.joins()
        && !(elastic.isOn() && settings.text("rendezvous").isPresent());
  }

  private RankStarter.Template template(RankCommand program, int restarts) throws IOException {
    // System properties would override the environment variables that the launcher sets.
    List<String> flags = new ArrayList<>(options.jvmFlags);
    flags.removeIf(flag -> flag.startsWith("-Dccl.shm.dir=") && sharedMemory != null);
    flags.removeIf(flag -> flag.startsWith("-Dccl.backend="));
    flags.removeIf(flag -> flag.startsWith("-Dccl.rendezvous=") && options.rendezvous != null);
    Map<String, String> environment = new HashMap<>();
    environment.put("CCL_WORLD_SIZE", Integer.toString(options.worldSize()));
    environment.put("CCL_RESTART_COUNT", Integer.toString(restarts));
    environment.put(
        "CCL_RENDEZVOUS",
        !isOnlyLauncher() || options.rendezvous != null
            ? settings.text("rendezvous").orElse("")
            : newDirectory("rendezvous-" + restarts).toString());
    // Other launchers need the user's token. A token in a property overrides the variable.
    boolean keepsToken = !isOnlyLauncher() || options.properties().containsKey("ccl.token");
    if (keepsToken && settings.text("token").isPresent()) {
      environment.put("CCL_TOKEN", settings.text("token").get());
    } else if (options.nodes == 1) {
      environment.put("CCL_TOKEN", randomHex(32));
    }
    if (sharedMemory != null) {
      environment.put("CCL_SHM_DIR", sharedMemory.toString());
    }
    if (localJob != null) {
      environment.putAll(localJob.environment());
    }
    settings.text("backend").ifPresent(backend -> environment.put("CCL_BACKEND", backend));
    elastic.addSettings(environment);
    List<List<String>> prefixes = new ArrayList<>();
    for (List<String> pin : pins) {
      prefixes.add(Stream.concat(cleanup.rankPrefix().stream(), pin.stream()).toList());
    }
    return new RankStarter.Template(
        program, flags, prefixes, environment, options.firstRank(), directory, restarts);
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
