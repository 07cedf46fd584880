package io.ccl.cli.trace;

import io.ccl.cli.support.OutputFiles;
import io.ccl.cli.support.Text;
import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code ccl trace}. */
@Command(
    description = "Merge ranks' dumps, and name the first disagreement or the straggler.",
    footer = "%nRanks write dumps when they fail if CCL_TRACE_DIR is set, and on dumpTrace().")
public final class TraceCommand implements Callable<Integer> {
  @Parameters(paramLabel = "PATH", arity = "1..*", description = "Dumps, or directories of them.")
  private List<Path> paths = new ArrayList<>();

  @Option(
      names = "--timeline",
      paramLabel = "FILE",
      description = "Also write the calls as JSON that Perfetto opens.")
  private @Nullable Path timeline;

  @SuppressWarnings("NullAway.Init")
  @Spec
  private CommandSpec spec;

  @Override
  public Integer call() throws IOException {
    OutputFiles.checkWritable("--timeline", timeline);
    DumpReader reader = new DumpReader();
    Merged merged = new Merged();
    int status = ExitCode.OK;
    for (Path file : files()) {
      try (InputStream in = Files.newInputStream(file)) {
        merged.add(reader.read(in.readNBytes(DumpReader.MAX_BYTES + 1)));
      } catch (UsageException | IOException e) {
        String why = e instanceof UsageException ? e.getMessage() : "cannot be read: " + e;
        warn(file + " " + why);
        status = ExitCode.USAGE;
      }
    }
    List<List<Dump>> communicators = merged.communicators();
    PrintWriter out = spec.commandLine().getOut();
    for (int i = 0; i < communicators.size(); i++) {
      out.println((i == 0 ? "" : "\n") + String.join("\n", Diagnosis.of(communicators.get(i))));
    }
    if (timeline != null && !communicators.isEmpty()) {
      try (OutputStream file = Files.newOutputStream(timeline)) {
        Timeline.write(communicators, file);
      }
    }
    return status;
  }

  private List<Path> files() throws IOException {
    List<Path> files = new ArrayList<>();
    for (Path path : paths) {
      UsageException.unless(Files.exists(path), "there is no file or directory " + path);
      if (Files.isDirectory(path)) {
        int before = files.size();
        files.addAll(dumpsIn(path));
        UsageException.unless(
            files.size() > before,
            path + " holds no ccl-trace-*.json; ranks write them to CCL_TRACE_DIR when they fail");
      } else {
        files.add(path);
      }
    }
    for (Path file : files) {
      UsageException.unless(
          timeline == null || !Files.exists(timeline) || !Files.isSameFile(file, timeline),
          "--timeline would overwrite the dump " + file);
    }
    files.sort(null);
    return files;
  }

  /** Matches names loosely, since copying can change a name's letter case or add to it. */
  private List<Path> dumpsIn(Path directory) throws IOException {
    List<Path> dumps = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory)) {
      for (Path entry : entries) {
        String name = String.valueOf(entry.getFileName()).toLowerCase(Locale.ROOT);
        // Hidden files are the metadata of macOS, or the work files of editors and rsync.
        // A .part file is a dump that a rank is still writing.
        if (!name.contains("ccl-trace-") || name.startsWith(".") || name.endsWith(".part")) {
          continue;
        }
        if (name.endsWith(".json")) {
          dumps.add(entry);
        } else {
          warn(entry + " is skipped, since its name does not end in .json; unpack or rename it");
        }
      }
    }
    return dumps;
  }

  private void warn(String message) {
    spec.commandLine().getErr().println("ccl: " + Text.line(message));
  }
}
