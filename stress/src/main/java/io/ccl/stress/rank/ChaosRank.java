package io.ccl.stress.rank;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.CclOptions;
import java.io.BufferedReader;
import java.io.InputStreamReader;

/**
 * A process that plays one rank after another, so that a fault need not cost a JVM's start, and so
 * that what one job leaks shows in the next. It reads lines: {@code join SEED MISMATCH_AT CHILDREN
 * NAME=VALUE...} begins a job, and any other line is an order to the job in progress.
 */
public final class ChaosRank {
  private ChaosRank() {}

  public static void main(String[] args) throws Throwable {
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    ChaosJob job = null;
    for (String line = orders.readLine(); line != null; line = orders.readLine()) {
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
        job.obey(words);
      }
    }
  }
}
