package io.ccl.cli.support;

import io.ccl.CclException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Error handling for all commands: one line, and status 2 for bad usage or 1 for a failure. */
public final class Commands {
  private Commands() {}

  /** Sets up a command and the subcommands that it has so far. */
  public static CommandLine configure(CommandLine command) {
    return command
        .setExpandAtFiles(false)
        .setOverwrittenOptionsAllowed(true)
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(30)
        .setParameterExceptionHandler(
            (mistake, args) -> report(mistake.getCommandLine(), explain(mistake), ExitCode.USAGE))
        .setExecutionExceptionHandler(
            (failure, failed, parsed) ->
                switch (failure) {
                  case IllegalArgumentException e -> report(failed, message(e), ExitCode.USAGE);
                  case CclException e -> report(failed, message(e), ExitCode.SOFTWARE);
                  case IOException _, UncheckedIOException _ ->
                      report(failed, failure.toString(), ExitCode.SOFTWARE);
                  default -> throw failure;
                });
  }

  /** Ends the process with a command's status, which is not 0 if what it printed was lost. */
  public static void exit(int status) {
    boolean lost = System.out.checkError() && !StandardStream.OUTPUT.isPipe();
    if (lost) {
      System.err.println("ccl: cannot write standard output; check that its disk is not full");
    }
    System.exit(lost && status == ExitCode.OK ? ExitCode.SOFTWARE : status);
  }

  /** Returns the words after a subcommand's name, for another process to read again. */
  public static List<String> arguments(CommandSpec subcommand) {
    List<String> all = subcommand.root().commandLine().getParseResult().originalArgs();
    return all.subList(1, all.size());
  }

  private static String explain(ParameterException mistake) {
    if (mistake.getCause() instanceof UsageException usage) {
      return message(usage);
    }
    String help = "see " + mistake.getCommandLine().getCommandSpec().qualifiedName() + " --help";
    if (mistake instanceof UnmatchedArgumentException unmatched) {
      List<String> near = unmatched.getSuggestions();
      Set<String> commands = mistake.getCommandLine().getSubcommands().keySet();
      if (!unmatched.isUnknownOption() && !commands.isEmpty()) {
        return "there is no command "
            + unmatched.getUnmatched().getFirst()
            + "; choose from "
            + String.join(", ", commands);
      }
      String word = unmatched.getUnmatched().getFirst();
      if (word.startsWith("-D") || word.startsWith("-X")) {
        near = List.of("-J" + word);
      }
      return (unmatched.isUnknownOption() ? "unknown option " : "unexpected argument ")
          + word
          + (near.isEmpty() ? "; " + help : "; did you mean " + String.join(" or ", near) + "?");
    }
    return message(mistake) + "; " + help;
  }

  private static String message(Exception e) {
    return e.getMessage() == null ? e.toString() : e.getMessage();
  }

  private static int report(CommandLine command, String message, int status) {
    command.getErr().println("ccl: " + Text.line(message));
    return status;
  }
}
