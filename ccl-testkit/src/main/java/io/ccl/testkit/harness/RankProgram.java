package io.ccl.testkit.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.testkit.calls.CallOutcome;
import io.ccl.testkit.calls.CheckedCall;
import io.ccl.testkit.calls.TestCall;
import io.ccl.testkit.calls.Tolerance;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/**
 * The main class of a rank's process. It answers each command line on standard input with one
 * prefixed line. It exits when its input ends, so it outlives the test by at most a call's timeout.
 */
public final class RankProgram {
  /** Distinguishes answers from anything else that the JVM or the backend prints. */
  static final String ANSWER_PREFIX = "testkit-answer ";

  private final Map<String, Communicator> worlds = new HashMap<>();

  private RankProgram() {}

  public static void main(String[] args) throws IOException {
    RankProgram program = new RankProgram();
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      System.out.println(ANSWER_PREFIX + encode(program.answer(decode(line).iterator())));
    }
  }

  static String encode(List<String> words) {
    return words.stream()
        .map(word -> URLEncoder.encode(word, UTF_8))
        .collect(Collectors.joining(" "));
  }

  static List<String> decode(String line) {
    return Arrays.stream(line.split(" ", -1)).map(word -> URLDecoder.decode(word, UTF_8)).toList();
  }

  private List<String> answer(Iterator<String> words) {
    String command = words.next();
    String world = words.next();
    switch (command) {
      case "join" -> {
        CclOptions.Builder options = CclOptions.builder();
        while (words.hasNext()) {
          options.setting(words.next(), words.next());
        }
        worlds.put(world, Ccl.join(options.build()));
      }
      case "close" -> Objects.requireNonNull(worlds.remove(world)).close();
      default -> {
        CallOutcome outcome =
            CheckedCall.run(
                Objects.requireNonNull(worlds.get(world)),
                TestCall.parse(words),
                Tolerance.valueOf(words.next()));
        return List.of(outcome.algorithm(), Long.toString(outcome.digest()), outcome.fault());
      }
    }
    return List.of("done");
  }
}
