package io.ccl.runtime.control.rendezvous;

import io.ccl.internal.CclRuntime;
import io.ccl.runtime.calls.Stamps;
import io.ccl.runtime.control.wire.Decoder;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the variables of the launchers that ccl knows. */
final class Launchers {
  /** Slurm's steps get ports below those that Linux hands to outgoing connections. */
  private static final int FIRST_SLURM_PORT = 20000;

  private static final int SLURM_PORTS = 9000;

  private final Map<String, String> environment;

  Launchers(Map<String, String> environment) {
    this.environment = environment;
  }

  /** Launchers nest, as torchrun or mpirun within Slurm or a pod, and the innermost counts. */
  Optional<Launch> detect() {
    if (has("RANK") && has("WORLD_SIZE") && has("MASTER_ADDR")) {
      return Optional.of(torchrun());
    }
    if (has("OMPI_COMM_WORLD_RANK")) {
      return Optional.of(openMpi());
    }
    // srun sets PMI_RANK too, and a batch script has SLURM_PROCID without being part of a step.
    boolean step = has("SLURM_PROCID") && has("SLURM_STEP_NUM_TASKS");
    if (has("PMI_RANK") && (has("MPI_LOCALNRANKS") || !step)) {
      return Optional.of(mpich());
    }
    if (step) {
      return Optional.of(slurm());
    }
    if (has("JOB_COMPLETION_INDEX")) {
      return Optional.of(Launch.plain("Kubernetes", rank("JOB_COMPLETION_INDEX")));
    }
    return Optional.empty();
  }

  /** Returns the first host of a list such as {@code gpu[03-05,09],cpu7}. */
  static String firstHost(String nodeList) {
    Matcher ranges = Pattern.compile("\\[([0-9]+)[0-9,-]*]").matcher(nodeList);
    return ranges.replaceAll("$1").split(",", -1)[0];
  }

  private Launch torchrun() {
    int size = size("WORLD_SIZE");
    // torchrun's own store holds MASTER_PORT.
    int port = number("MASTER_PORT", 1, Addresses.LAST_PORT);
    String host = text("MASTER_ADDR");
    String bracketed = host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host;
    return new Launch(
        "torchrun",
        rank("RANK"),
        size,
        localJob("LOCAL_WORLD_SIZE", size, "torchrun", port + text("TORCHELASTIC_RUN_ID")),
        Optional.of(bracketed + ":" + (port == Addresses.LAST_PORT ? port - 1 : port + 1)));
  }

  private Launch openMpi() {
    int size = size("OMPI_COMM_WORLD_SIZE");
    String job = text("PMIX_NAMESPACE") + text("PMIX_SERVER_TMPDIR");
    return new Launch(
        "Open MPI",
        rank("OMPI_COMM_WORLD_RANK"),
        size,
        localJob("OMPI_COMM_WORLD_LOCAL_SIZE", size, "openmpi", job.isEmpty() ? parent("") : job),
        Optional.empty());
  }

  private Launch mpich() {
    int size = size("PMI_SIZE");
    return new Launch(
        "MPICH",
        rank("PMI_RANK"),
        size,
        localJob("MPI_LOCALNRANKS", size, "mpich", parent("hydra_pmi_proxy")),
        Optional.empty());
  }

  private Launch slurm() {
    int size = size("SLURM_STEP_NUM_TASKS");
    String step = text("SLURM_JOB_ID") + "." + text("SLURM_STEP_ID");
    int port = FIRST_SLURM_PORT + Math.floorMod(Stamps.mix(0, step), SLURM_PORTS);
    return new Launch(
        "Slurm",
        rank("SLURM_PROCID"),
        size,
        text("SLURM_STEP_NUM_NODES").equals("1") ? name("slurm", step) : Optional.empty(),
        has("SLURM_STEP_NODELIST")
            ? Optional.of(firstHost(text("SLURM_STEP_NODELIST")) + ":" + port)
            : Optional.empty());
  }

  private Optional<String> localJob(String localSize, int size, String launcher, String job) {
    return text(localSize).equals(Integer.toString(size)) ? name(launcher, job) : Optional.empty();
  }

  private static Optional<String> name(String launcher, String job) {
    return Optional.of(launcher + "-" + Long.toHexString(Stamps.mix(0, job)));
  }

  /** Returns the id of the nearest ancestor that runs this program, or else of the parent. */
  private static String parent(String program) {
    Optional<ProcessHandle> parent = ProcessHandle.current().parent();
    for (Optional<ProcessHandle> each = parent; each.isPresent(); each = each.get().parent()) {
      if (each.get().info().command().orElse("").endsWith(program)) {
        return Long.toString(each.get().pid());
      }
    }
    return Long.toString(parent.map(ProcessHandle::pid).orElse(0L));
  }

  private int rank(String variable) {
    return number(variable, 0, CclRuntime.MAX_RANKS - 1);
  }

  private int size(String variable) {
    return number(variable, 1, CclRuntime.MAX_RANKS);
  }

  private int number(String variable, int least, int most) {
    String text = text(variable);
    int value = text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : -1;
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          ("the launcher's " + variable + " is \"" + Decoder.printable(text) + "\"")
              + (", but ccl takes a whole number from " + least + " to " + most)
              + "; CCL_RANK and CCL_WORLD_SIZE together override a launcher");
    }
    return value;
  }

  private boolean has(String variable) {
    return !text(variable).isEmpty();
  }

  private String text(String variable) {
    return environment.getOrDefault(variable, "").strip();
  }
}
