package io.ccl.runtime.bootstrap;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.ccl.runtime.bootstrap.LauncherKind.Daemon;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * This process's parent, grandparent and so on. Nested launchers all leave their variables in the
 * environment, so only the ancestors show which launcher is the innermost.
 *
 * @param program the name of its executable file, or empty if that is hidden
 * @param command its command line, word by word
 * @param readsTerminal whether its standard input is a terminal
 */
record AncestorProcess(long pid, String program, List<String> command, boolean readsTerminal) {
  private static final Set<String> SHELLS =
      Set.of("sh", "ash", "bash", "dash", "zsh", "ksh", "ksh93", "mksh", "csh", "tcsh", "fish");
  private static final Set<String> OPTIONS_WITH_VALUES =
      Set.of("--rcfile", "--init-file", "-o", "-O");
  private static final Set<String> OPEN_MPI_DAEMONS =
      Set.of("orterun", "orted", "prterun", "prte", "prted");

  /** Returns the visible ancestors, from the parent up to the nearest Slurm daemon, if any. */
  static List<AncestorProcess> ofThisProcess() {
    List<AncestorProcess> ancestors = new ArrayList<>();
    Optional<ProcessHandle> next = ProcessHandle.current().parent();
    while (next.isPresent()) {
      AncestorProcess ancestor = of(next.get());
      ancestors.add(ancestor);
      next = ancestor.daemon() == Daemon.SLURM ? Optional.empty() : next.get().parent();
    }
    return ancestors;
  }

  static AncestorProcess of(ProcessHandle process) {
    ProcessHandle.Info info = process.info();
    List<String> command = procEntries(process.pid(), "cmdline");
    if (command.isEmpty()) {
      command = List.of(info.commandLine().orElse("").split(" ", -1));
    }
    String program = fileName(info.command().orElse(""));
    return new AncestorProcess(process.pid(), program, command, inputIsTerminal(process.pid()));
  }

  Daemon daemon() {
    if (title().startsWith("slurmstepd")) {
      return Daemon.SLURM;
    }
    if (OPEN_MPI_DAEMONS.contains(program)) {
      return Daemon.OPEN_MPI;
    }
    if (program.endsWith("pmi_proxy")) {
      return Daemon.HYDRA;
    }
    boolean torchrun =
        program.startsWith("python")
            && (runs("torchrun")
                || runs("torch.distributed.run")
                || runs("torch.distributed.launch"));
    return torchrun ? Daemon.TORCHRUN : Daemon.UNKNOWN;
  }

  /** Returns the command line as {@code ps} shows it. */
  String title() {
    return String.join(" ", command).strip();
  }

  /** Returns whether the command line names a script or module of this name. */
  boolean runs(String name) {
    return command.stream().anyMatch(word -> fileName(word).equals(name));
  }

  boolean isShell() {
    return SHELLS.contains(program);
  }

  /** Returns whether this is a shell that takes its commands from a terminal. */
  boolean isInteractiveShell() {
    for (int i = 1; i < command.size(); i++) {
      if (!command.get(i).startsWith("-") && !OPTIONS_WITH_VALUES.contains(command.get(i - 1))) {
        return false;
      }
    }
    return isShell() && readsTerminal;
  }

  /** Returns whether this ancestor is known to have started with these variables and values. */
  boolean startedWith(Environment variables, String... names) {
    List<String> environment = procEntries(pid, "environ");
    for (String name : names) {
      if (!environment.contains(name + "=" + variables.text(name))) {
        return false;
      }
    }
    return true;
  }

  private static String fileName(String path) {
    // Linux marks a program that was replaced on disk after it started.
    return path.substring(path.lastIndexOf('/') + 1).replace(" (deleted)", "");
  }

  private static List<String> procEntries(long pid, String file) {
    try {
      String text = Files.readString(Path.of("/proc/" + pid, file), ISO_8859_1);
      return text.isEmpty() ? List.of() : List.of(text.split("\0", 0));
    } catch (IOException hidden) {
      return List.of();
    }
  }

  private static boolean inputIsTerminal(long pid) {
    try {
      return Files.readSymbolicLink(Path.of("/proc/" + pid, "fd/0")).startsWith("/dev/pts");
    } catch (IOException hidden) {
      return false;
    }
  }
}
