package io.ccl.runtime.bootstrap;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds the addresses of a step's nodes, whose names in Slurm need not be host names. */
final class SlurmNodes {
  private static final Pattern NODE = Pattern.compile("^NodeName=(\\S+) .*?\\bNodeAddr=(\\S+)");
  private static final long SCONTROL_NANOS = SECONDS.toNanos(10);

  private final String nodeList;
  private final long scontrolNanos;
  private final Map<String, List<InetAddress>> known = new HashMap<>();
  private @Nullable Map<String, String> configured;

  SlurmNodes(String nodeList, long timeoutNanos) {
    this.nodeList = nodeList;
    this.scontrolNanos = Math.min(SCONTROL_NANOS, timeoutNanos);
  }

  /** Returns a node's addresses by DNS, or else by its {@code NodeAddr}, or else none. */
  List<InetAddress> addresses(String node) {
    List<InetAddress> addresses = known.get(node);
    if (addresses == null) {
      addresses = resolve(node);
      if (addresses.isEmpty()) {
        configured = configured == null ? askController() : configured;
        addresses = resolve(configured.getOrDefault(node, node));
      }
      if (!addresses.isEmpty()) {
        known.put(node, addresses);
      }
    }
    return addresses;
  }

  private static List<InetAddress> resolve(String host) {
    try {
      return List.of(InetAddress.getAllByName(host));
    } catch (UnknownHostException e) {
      return List.of();
    }
  }

  /** Returns the {@code NodeAddr} of each node that {@code scontrol} lists before the timeout. */
  private Map<String, String> askController() {
    Map<String, String> found = new ConcurrentHashMap<>();
    Process process;
    try {
      process =
          new ProcessBuilder("scontrol", "--oneliner", "show", "node", nodeList)
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
    } catch (IOException notInstalled) {
      return found;
    }
    try {
      Thread reader =
          Thread.ofPlatform().daemon().name("ccl-scontrol").start(() -> read(process, found));
      reader.join(Duration.ofNanos(scontrolNanos));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      process.destroyForcibly();
    }
    return found;
  }

  private static void read(Process process, Map<String, String> found) {
    try (BufferedReader lines = process.inputReader(ISO_8859_1)) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        Matcher node = NODE.matcher(line);
        if (node.find()) {
          found.put(node.group(1), node.group(2));
        }
      }
    } catch (IOException stopped) {
      // The remaining nodes stay unresolved.
    }
  }
}
