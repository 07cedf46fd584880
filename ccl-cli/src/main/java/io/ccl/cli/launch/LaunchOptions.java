package io.ccl.cli.launch;

import io.ccl.CclOptions;
import io.ccl.cli.support.UsageException;
import io.ccl.spi.Settings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Stack;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** The flags of every command that starts ranks. */
public final class LaunchOptions {
  static final int MAX_RANKS = 16_384;

  @Option(
      names = {"-np", "--np"},
      paramLabel = "N",
      description = "Ranks to start on this node (default: ${DEFAULT-VALUE}).")
  int localRanks;

  @Option(
      names = "--backend",
      paramLabel = "NAME",
      description =
          "cpu, tcp, aeron-ipc, aeron-udp, cuda, nccl or your own (default: CCL_BACKEND, or"
              + " automatic).")
  @Nullable String backend;

  @Option(
      names = "-J",
      paramLabel = "FLAG",
      parameterConsumer = JvmFlag.class,
      description = "A flag for each rank's JVM, such as -J-Xmx4g. May be repeated.")
  List<String> jvmFlags = new ArrayList<>();

  @Option(
      names = {"-cp", "-classpath", "--class-path"},
      paramLabel = "PATH",
      description =
          "A class path with your program or backend (for a program, the default is CLASSPATH, or"
              + " the current directory).")
  @Nullable String classPath;

  @Option(names = "--pin", description = "Give each rank its own share of this node's CPUs.")
  boolean pin;

  @Option(
      names = "--nnodes",
      paramLabel = "K",
      description = "Nodes in the job, each running this command with the same -np (default: 1).")
  int nodes = 1;

  @Option(names = "--node-rank", paramLabel = "I", description = "This node's number, from 0.")
  @Nullable Integer nodeRank;

  @Option(
      names = "--rendezvous",
      paramLabel = "PLACE",
      description = "Where nodes meet: HOST:PORT on node 0, or a shared directory.")
  @Nullable String rendezvous;

  /** Makes options that start this many ranks unless {@code -np} is given. */
  public LaunchOptions(int defaultRanks) {
    this.localRanks = defaultRanks;
  }

  /** Makes options for a job on this node alone. */
  public LaunchOptions(int ranks, @Nullable String backend, List<String> jvmFlags) {
    this(ranks);
    this.backend = backend;
    this.jvmFlags = jvmFlags;
  }

  /** Returns the ranks on this node. */
  public int localRanks() {
    return localRanks;
  }

  /** Returns the class path, if one was given. */
  public @Nullable String classPath() {
    return classPath;
  }

  /** Returns the user's flags for each rank's JVM. */
  public List<String> jvmFlags() {
    return List.copyOf(jvmFlags);
  }

  /** Returns the ranks on all nodes. */
  public int worldSize() {
    return localRanks * nodes;
  }

  /** Returns the first rank on this node. */
  public int firstRank() {
    return nodeRank == null ? 0 : nodeRank * localRanks;
  }

  /** Returns the {@code ccl.*} system properties that ranks get. */
  Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>();
    for (String flag : jvmFlags) {
      int equals = flag.indexOf('=');
      if (flag.startsWith("-Dccl.") && equals > 0) {
        properties.put(flag.substring(2, equals), flag.substring(equals + 1));
      }
    }
    return properties;
  }

  /** Returns the settings as ranks will see them, apart from those that the launcher makes. */
  public Settings settings() {
    CclOptions.Builder given = CclOptions.builder();
    if (backend != null) {
      given.backend(backend);
    }
    if (rendezvous != null) {
      given.rendezvous(rendezvous);
    }
    return Settings.of(given.build(), properties(), System.getenv());
  }

  /** Refuses flags that are invalid or incomplete. */
  public void validate() {
    UsageException.unless(localRanks >= 1, "-np is " + localRanks + ", but must be 1 or more");
    UsageException.unless(nodes >= 1, "--nnodes is " + nodes + ", but must be 1 or more");
    UsageException.unless(
        (long) localRanks * nodes <= MAX_RANKS, "a job has at most " + MAX_RANKS + " ranks");
    UsageException.unless(
        nodeRank == null || (nodeRank >= 0 && nodeRank < nodes),
        "--node-rank is " + nodeRank + ", but must be from 0 to --nnodes - 1 = " + (nodes - 1));
    for (String flag : jvmFlags) {
      UsageException.unless(!flag.isBlank(), "-J needs a JVM flag, as in -J-Xmx4g");
      if (flag.startsWith("-DCCL_")) {
        String variable = flag.substring(2).split("=", 2)[0];
        throw new UsageException(
            variable
                + " is a variable; the property is -J-D"
                + variable.toLowerCase(Locale.ROOT).replace('_', '.'));
      }
    }
    if (nodes > 1) {
      Settings settings = settings();
      UsageException.unless(
          nodeRank != null, "--nnodes needs --node-rank, this node's number from 0");
      UsageException.unless(
          settings.text("rendezvous").isPresent(),
          "--nnodes needs --rendezvous: HOST:PORT on node 0, or a shared directory");
      UsageException.unless(
          settings.text("token").isPresent() || settings.flag("allow.unauthenticated", false),
          "--nnodes needs the same secret in CCL_TOKEN on every node; make one with"
              + " openssl rand -hex 32");
    }
  }

  /** picocli would refuse a JVM flag that starts like an option of ours, such as -agentlib. */
  static final class JvmFlag implements IParameterConsumer {
    @Override
    @SuppressWarnings("JdkObsolete") // picocli's signature.
    public void consumeParameters(Stack<String> args, ArgSpec option, CommandSpec command) {
      List<String> flags = new ArrayList<>(option.<List<String>>getValue());
      flags.add(args.isEmpty() ? "" : args.pop());
      option.setValue(flags);
    }
  }
}
