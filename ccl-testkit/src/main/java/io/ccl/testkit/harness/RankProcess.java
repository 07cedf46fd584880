package io.ccl.testkit.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A JVM that runs {@link RankProgram}, with this one's modules and classes on its class path. */
final class RankProcess implements OpenRanks {
  private static final int MAX_OUTPUT_CHARS = 16 * 1024;

  private final Process process;
  private final Duration deadline;

  RankProcess(BackendUnderTest underTest) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(underTest.jvmFlags());
    command.addAll(List.of("-cp", classPath(), RankProgram.class.getName()));
    this.deadline = underTest.deadline();
    try {
      this.process = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  List<String> ask(List<String> words) {
    StringBuilder output = new StringBuilder();
    try {
      BufferedWriter commands = process.outputWriter(UTF_8);
      commands.write(RankProgram.encode(words) + "\n");
      commands.flush();
    } catch (IOException ended) {
      output.append("\n").append(ended);
    }
    try {
      BufferedReader answers = process.inputReader(UTF_8);
      for (String line = answers.readLine(); line != null; line = answers.readLine()) {
        int mark = line.indexOf(RankProgram.ANSWER_PREFIX);
        if (mark >= 0) {
          return RankProgram.decode(line.substring(mark + RankProgram.ANSWER_PREFIX.length()));
        }
        if (output.length() < MAX_OUTPUT_CHARS) {
          output.append("\n").append(line);
        }
      }
    } catch (IOException ended) {
      output.append("\n").append(ended);
    }
    throw new AssertionError("the process ended, having printed:" + output);
  }

  @Override
  public void close() {
    try {
      process.outputWriter(UTF_8).close();
      if (!process.waitFor(deadline.toNanos(), TimeUnit.NANOSECONDS)) {
        throw new Hang("a rank's JVM did not end after its communicators were closed");
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      discard();
    }
  }

  @Override
  public void discard() {
    process.destroyForcibly();
  }

  private static String classPath() {
    return Stream.of("jdk.module.path", "java.class.path")
        .map(System::getProperty)
        .filter(Objects::nonNull)
        .filter(path -> !path.isEmpty())
        .collect(Collectors.joining(File.pathSeparator));
  }
}
