package io.ccl.runtime.control.rendezvous;

import io.ccl.runtime.control.rendezvous.Launcher.Daemon;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Decides which launcher started this process, of those whose variables it has. */
final class Nesting {
  private static final String REMEDY =
      "unset the variables that do not apply, or set CCL_RANK and CCL_WORLD_SIZE, which override"
          + " them; CCL_WORLD_SIZE=1 runs a process alone";

  private final Variables variables;
  private final Supplier<List<Ancestor>> ancestors;
  private final List<Launcher> shown = new ArrayList<>();

  Nesting(Variables variables, Supplier<List<Ancestor>> ancestors) {
    this.variables = variables;
    this.ancestors = ancestors;
    for (Launcher launcher : Launcher.values()) {
      if (launcher.isShownBy(variables)) {
        shown.add(launcher);
      }
    }
    if (shown.contains(Launcher.SLURM) && SlurmStep.isInherited(variables, ancestors)) {
      shown.remove(Launcher.SLURM);
    }
    // Pods and images set WORLD_SIZE=1 for whatever runs in them.
    if (isSetByHand(Launcher.TORCHRUN)
        && Launcher.TORCHRUN.saysOne(variables)
        && (shown.size() > 1 || variables.has("JOB_COMPLETION_INDEX"))) {
      shown.remove(Launcher.TORCHRUN);
    }
  }

  /**
   * Returns the launcher that counts, if any does.
   *
   * @throws IllegalArgumentException if the launchers disagree, and nothing settles it
   */
  Optional<Launcher> innermost() {
    if (shown.isEmpty()) {
      return Optional.empty();
    }
    Launcher usual = shown.getFirst();
    if (shown.size() == 1) {
      return Optional.of(usual);
    }
    List<Ancestor> above = ancestors.get();
    Optional<Ancestor> starter = above.stream().filter(each -> !each.isShell()).findFirst();
    Optional<Launcher> direct = starter.flatMap(this::launcherOf);
    if (isSetByHand(usual)) {
      // A script below the launcher may have computed RANK, but not if the launcher had it already.
      if (direct.isPresent()
          && !variables.is("RANK", variables.text(direct.get().rankVariable))
          && starter.orElseThrow().startedWith(variables, "RANK", "WORLD_SIZE")) {
        throw disagreement(direct.get(), usual);
      }
      return Optional.of(usual);
    }
    Launcher chosen = direct.orElse(usual);
    if (chosen.saysOne(variables)) {
      boolean confirmed = nearestDaemon(above) == chosen.daemon;
      for (Launcher other : shown) {
        // An unknown launcher's daemon may be any of the processes in between.
        boolean excluded = confirmed && (direct.isPresent() || other.daemon != Daemon.UNKNOWN);
        if (!other.saysOne(variables) && !excluded) {
          throw disagreement(chosen, other);
        }
      }
    }
    return Optional.of(chosen);
  }

  /** Returns what to tell the user if a join fails, where the choice could have been another. */
  Optional<String> doubt(Launcher chosen) {
    String taken = "the rank and size were taken from " + chosen.words(variables);
    for (Launcher other : shown) {
      if (!variables.is(other.rankVariable, variables.text(chosen.rankVariable))
          || !variables.is(other.sizeVariable, variables.text(chosen.sizeVariable))) {
        return Optional.of(
            taken + ", not from " + other.words(variables) + ". If that is wrong, " + REMEDY);
      }
    }
    return chosen == Launcher.SLURM && variables.has("SLURM_PTY_PORT")
        ? Optional.of(taken + ". If srun did not start this program, " + REMEDY)
        : Optional.empty();
  }

  /** Returns whether a script, an operator or an image has set torchrun's variables. */
  private boolean isSetByHand(Launcher launcher) {
    return launcher == Launcher.TORCHRUN && !variables.has("TORCHELASTIC_RUN_ID");
  }

  private Optional<Launcher> launcherOf(Ancestor ancestor) {
    Daemon daemon = ancestor.daemon();
    return shown.stream()
        .filter(each -> each.daemon == daemon && daemon != Daemon.UNKNOWN)
        .findFirst();
  }

  private static Daemon nearestDaemon(List<Ancestor> above) {
    return above.stream()
        .map(Ancestor::daemon)
        .filter(daemon -> daemon != Daemon.UNKNOWN)
        .findFirst()
        .orElse(Daemon.UNKNOWN);
  }

  private IllegalArgumentException disagreement(Launcher one, Launcher other) {
    return new IllegalArgumentException(
        ("this process has the variables of both " + one.words(variables))
            + (" and " + other.words(variables) + ", and they disagree; " + REMEDY));
  }
}
