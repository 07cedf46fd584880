package io.ccl.cli.launch;

import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A job that {@code ccl run} is running on this host, as its private directory describes it to the
 * same user's other commands. Each of its processes writes a member file there once it has joined.
 *
 * @param directories those of all its launchers on this host
 * @param environment the variables with which a process reaches the job
 */
public record LocalJob(long pid, List<Path> directories, Map<String, String> environment) {
  static final String PREFIX = "ccl-job-";
  static final String MEMBER_PREFIX = "member-";

  /** What a rank writes to its member file, in place of its address, if it leaves on purpose. */
  static final String LEFT = "left";

  private static final String FILE = "job.properties";
  private static final List<String> VARIABLES =
      List.of("CCL_RENDEZVOUS", "CCL_TOKEN", "CCL_SHM_DIR", "CCL_BACKEND");

  /** Returns the directory in which launchers make theirs. */
  static Path parent() {
    String temporary = System.getenv().getOrDefault("TMPDIR", "");
    return Path.of(temporary.isEmpty() ? System.getProperty("java.io.tmpdir") : temporary)
        .toAbsolutePath();
  }

  static void describe(Path directory, Map<String, String> ranksEnvironment) throws IOException {
    Properties job = new Properties();
    job.setProperty("pid", Long.toString(ProcessHandle.current().pid()));
    for (String variable : VARIABLES) {
      if (ranksEnvironment.containsKey(variable)) {
        job.setProperty(variable, ranksEnvironment.get(variable));
      }
    }
    try (Writer out = Files.newBufferedWriter(directory.resolve(FILE))) {
      job.store(out, null);
    }
  }

  /**
   * Returns this user's only job, or the one whose launcher has this process id.
   *
   * @param remedy how to name a job, if there is none or there are several
   */
  public static LocalJob find(@Nullable Long pid, String remedy) throws IOException {
    List<LocalJob> jobs = new ArrayList<>();
    try (DirectoryStream<Path> directories = Files.newDirectoryStream(parent(), PREFIX + "*")) {
      for (Path directory : directories) {
        LocalJob job = read(directory);
        if (job != null && (pid == null || pid == job.pid)) {
          jobs.add(job);
        }
      }
    }
    UsageException.unless(
        !jobs.isEmpty(),
        "no ccl run of yours"
            + (pid == null ? "" : " with pid " + pid)
            + " has a job on this host; "
            + remedy);
    // A launcher that has joined a job shares its token.
    UsageException.unless(
        jobs.stream().map(job -> job.environment.get("CCL_TOKEN")).distinct().count() == 1,
        "you have several jobs on this host, whose ccl run has the pid "
            + jobs.stream()
                .map(job -> Long.toString(job.pid))
                .sorted()
                .collect(Collectors.joining(" or "))
            + "; "
            + remedy);
    LocalJob first = jobs.getFirst();
    return new LocalJob(
        first.pid,
        jobs.stream().flatMap(job -> job.directories.stream()).toList(),
        first.environment);
  }

  private static @Nullable LocalJob read(Path directory) {
    try {
      // Another user could otherwise send this one to an address of their choice.
      if (!Files.getOwner(directory, LinkOption.NOFOLLOW_LINKS)
          .getName()
          .equals(System.getProperty("user.name"))) {
        return null;
      }
      Properties job = new Properties();
      try (Reader in = Files.newBufferedReader(directory.resolve(FILE))) {
        job.load(in);
      }
      return new LocalJob(
          Long.parseLong(job.getProperty("pid", "")),
          List.of(directory),
          VARIABLES.stream()
              .filter(job::containsKey)
              .collect(Collectors.toMap(it -> it, job::getProperty)));
    } catch (IOException | NumberFormatException startingOrEnding) {
      return null;
    }
  }

  /** Returns the addresses of its processes that have joined, with commas between them. */
  public String memberAddresses() throws IOException {
    List<String> addresses = new ArrayList<>();
    for (Path directory : directories) {
      try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, MEMBER_PREFIX + "*")) {
        files.forEach(file -> addresses.add(memberText(file).split(" ", 2)[0]));
      }
    }
    addresses.removeIf(text -> text.isEmpty() || text.equals(LEFT));
    return String.join(",", addresses);
  }

  /** Returns the id of the latest world that a member file's text names. */
  static String worldOf(String memberText) {
    return memberText.substring(memberText.indexOf(' ') + 1);
  }

  /**
   * Returns what a process has written to its member file: nothing until it has joined, and then
   * its address, a space, and the id of its latest world.
   */
  static String memberText(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException notYet) {
      return "";
    }
  }
}
