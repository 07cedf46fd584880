package io.ccl.stress.rank;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.CclOptions;
import java.io.BufferedReader;
import java.io.InputStreamReader;

/**
 * A process that runs one job after another, which saves a JVM start for each trial and lets one
 * job's leaks show in the next. It reads commands from standard input: {@code join SEED MISMATCH_AT
 * CHILDREN NAME=VALUE...} starts a job, and any other line goes to the current job.
 */
public final class ChaosRank {
  private ChaosRank() {}

  public static void main(String[] args) {
    try {
      executeCommands();
    } catch (Throwable e) {
      // Report it before the JVM exits. The exit fails the job, which would look like ccl's fault.
      e.printStackTrace();
      Event.report(Event.Kind.BROKEN, "the harness's main thread threw " + e);
      System.exit(1);
    }
  }

  private static void executeCommands() throws Throwable {
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    ChaosJob job = null;
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      String[] words = line.split(" ", -1);
      if (words[0].equals("join")) {
        CclOptions.Builder options = CclOptions.builder();
        for (int i = 4; i < words.length; i++) {
          String[] setting = words[i].split("=", 2);
          options.setting(setting[0], setting[1]);
        }
        job =
            new ChaosJob(
                options.build(),
                Long.parseLong(words[1]),
                Integer.parseInt(words[2]),
                Boolean.parseBoolean(words[3]));
        job.start();
      } else if (job != null) {
        job.execute(words);
      }
    }
  }
}
