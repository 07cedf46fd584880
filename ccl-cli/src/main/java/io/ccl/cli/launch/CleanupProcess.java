package io.ccl.cli.launch;

import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A small shell process that owns a job's directories, and outlives the launcher however that ends.
 * When its pipe from the launcher closes, it kills the remaining ranks and removes the directories.
 *
 * <p>The launcher may die at any moment without a leak. The shell creates the directories itself.
 * Before its JVM starts, each rank registers by creating a file named after its pid, and then
 * checks that the pid directory still exists. The shell renames that directory before it lists it,
 * so a rank is either listed or does not start.
 */
final class CleanupProcess implements AutoCloseable {
  private static final String CLEANUP_SCRIPT =
      """
      trap '' HUP INT QUIT TERM PIPE
      made=0
      for directory; do mkdir -m 700 "$directory" || break; made=$((made + 1)); done
      if [ $made = $# ] && mkdir "$1/pids"; then
        echo
        read -r _
        mv "$1/pids" "$1/closed"
        for round in 1 2 3 4 5 6 7 8 9 10; do
          for entry in "$1"/closed/[0-9]*; do
            [ -e "$entry" ] || break 2
            kill -KILL "${entry##*/}" || rm -f "$entry"
          done
          sleep 0.05
        done
      fi
      for directory; do [ $made = 0 ] && break; rm -rf "$directory"; made=$((made - 1)); done
      """;
  private static final String REGISTER_SCRIPT = "true >\"$0/$$\" && [ -d \"$0\" ] && exec \"$@\"";

  private final Process shell;
  private final Path pidDirectory;

  /** Makes the directories, private to this user. None may exist yet. */
  CleanupProcess(List<Path> directories) throws IOException {
    List<String> command = new ArrayList<>();
    // In a session of its own, it survives a signal to the launcher's whole process group.
    Executables.find("setsid").ifPresent(command::add);
    command.addAll(List.of("/bin/sh", "-c", CLEANUP_SCRIPT, "ccl-guard"));
    for (Path directory : directories) {
      command.add(directory.toString());
    }
    shell = new ProcessBuilder(command).redirectError(Redirect.DISCARD).start();
    pidDirectory = directories.getFirst().resolve("pids");
    if (shell.getInputStream().read() < 0) {
      throw new UsageException(
          "cannot make the job's directories "
              + directories
              + "; set TMPDIR and CCL_SHM_DIR to places with room that you may write");
    }
  }

  /** Returns a command prefix that registers a rank and then execs it, so that its pid stays. */
  List<String> rankPrefix() {
    return List.of("/bin/sh", "-c", REGISTER_SCRIPT, pidDirectory.toString());
  }

  /** Unregisters a rank that has ended, since another process may reuse its pid. */
  void forget(Process rank) throws IOException {
    Files.deleteIfExists(pidDirectory.resolve(Long.toString(rank.pid())));
  }

  /** Returns once the directories are gone. */
  @Override
  public void close() throws IOException {
    shell.getOutputStream().close();
    try {
      shell.waitFor();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
