package io.ccl.runtime.bootstrap;

import io.ccl.runtime.bootstrap.LauncherKind.Daemon;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Decides which launcher started this process when the variables of several are set. */
final class NestedLaunchers {
  private static final String REMEDY =
      "unset the variables that do not apply, or set CCL_RANK and CCL_WORLD_SIZE, which override"
          + " them; CCL_WORLD_SIZE=1 runs a process alone";

  private final Environment variables;
  private final Supplier<List<AncestorProcess>> ancestors;
  private final List<LauncherKind> candidates = new ArrayList<>();

  NestedLaunchers(Environment variables, Supplier<List<AncestorProcess>> ancestors) {
    this.variables = variables;
    this.ancestors = ancestors;
    for (LauncherKind launcher : LauncherKind.values()) {
      if (launcher.isSetIn(variables)) {
        candidates.add(launcher);
      }
    }
    if (candidates.contains(LauncherKind.SLURM) && SlurmStep.isInherited(variables, ancestors)) {
      candidates.remove(LauncherKind.SLURM);
    }
    // Pods and container images often set WORLD_SIZE=1, whatever launcher runs in them.
    if (isSetByHand(LauncherKind.TORCHRUN)
        && LauncherKind.TORCHRUN.hasSizeOne(variables)
        && (candidates.size() > 1 || variables.has("JOB_COMPLETION_INDEX"))) {
      candidates.remove(LauncherKind.TORCHRUN);
    }
  }

  /**
   * Returns the launcher whose rank and size apply, if there is one.
   *
   * @throws IllegalArgumentException if the launchers disagree, and nothing settles it
   */
  Optional<LauncherKind> innermost() {
    if (candidates.isEmpty()) {
      return Optional.empty();
    }
    LauncherKind usual = candidates.getFirst();
    if (candidates.size() == 1) {
      return Optional.of(usual);
    }
    List<AncestorProcess> above = ancestors.get();
    Optional<AncestorProcess> starter = above.stream().filter(each -> !each.isShell()).findFirst();
    Optional<LauncherKind> direct = starter.flatMap(this::launcherOf);
    if (isSetByHand(usual)) {
      // A wrapper script may set RANK. But if the launcher itself had it, it is only inherited.
      if (direct.isPresent()
          && !variables.is("RANK", variables.text(direct.get().rankVariable))
          && starter.orElseThrow().startedWith(variables, "RANK", "WORLD_SIZE")) {
        throw disagreement(direct.get(), usual);
      }
      return Optional.of(usual);
    }
    LauncherKind chosen = direct.orElse(usual);
    if (chosen.hasSizeOne(variables)) {
      boolean confirmed = nearestDaemon(above) == chosen.daemon;
      for (LauncherKind other : candidates) {
        // An unknown launcher cannot be ruled out: any process in between may be its daemon.
        boolean excluded = confirmed && (direct.isPresent() || other.daemon != Daemon.UNKNOWN);
        if (!other.hasSizeOne(variables) && !excluded) {
          throw disagreement(chosen, other);
        }
      }
    }
    return Optional.of(chosen);
  }

  /** Returns a hint to log if the join fails, when another launcher could have been chosen. */
  Optional<String> ambiguity(LauncherKind chosen) {
    String taken = "the rank and size were taken from " + chosen.describe(variables);
    for (LauncherKind other : candidates) {
      if (!variables.is(other.rankVariable, variables.text(chosen.rankVariable))
          || !variables.is(other.sizeVariable, variables.text(chosen.sizeVariable))) {
        return Optional.of(
            taken + ", not from " + other.describe(variables) + ". If that is wrong, " + REMEDY);
      }
    }
    return chosen == LauncherKind.SLURM && variables.has("SLURM_PTY_PORT")
        ? Optional.of(taken + ". If srun did not start this program, " + REMEDY)
        : Optional.empty();
  }

  /** Returns whether torchrun's variables were set by a script, operator or image, not by it. */
  private boolean isSetByHand(LauncherKind launcher) {
    return launcher == LauncherKind.TORCHRUN && !variables.has("TORCHELASTIC_RUN_ID");
  }

  private Optional<LauncherKind> launcherOf(AncestorProcess ancestor) {
    Daemon daemon = ancestor.daemon();
    return candidates.stream()
        .filter(each -> each.daemon == daemon && daemon != Daemon.UNKNOWN)
        .findFirst();
  }

  private static Daemon nearestDaemon(List<AncestorProcess> above) {
    return above.stream()
        .map(AncestorProcess::daemon)
        .filter(daemon -> daemon != Daemon.UNKNOWN)
        .findFirst()
        .orElse(Daemon.UNKNOWN);
  }

  private IllegalArgumentException disagreement(LauncherKind one, LauncherKind other) {
    return new IllegalArgumentException(
        ("this process has the variables of both " + one.describe(variables))
            + (" and " + other.describe(variables) + ", and they disagree; " + REMEDY));
  }
}
