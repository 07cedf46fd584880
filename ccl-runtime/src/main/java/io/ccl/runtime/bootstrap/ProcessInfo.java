package io.ccl.runtime.bootstrap;

import io.ccl.internal.HostNames;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.Optional;
import java.util.TreeSet;

/**
 * Identifies a process during a join.
 *
 * @param network equal for processes that share a loopback interface: the same kernel and network
 *     namespace
 * @param host equal for processes that count as one host, and so can share memory
 * @param build the text of its {@link BuildId}
 */
public record ProcessInfo(String network, String host, String hostName, long pid, String build) {
  /**
   * On the wire, the build goes in the host field, before this mark. Release 1.0.0 has no build
   * field, and this way it can still parse the record and be told why it is refused.
   */
  private static final String BUILD_MARK = "\u00a6";

  /** Describes this process, without a DNS lookup. */
  public static ProcessInfo ofThisProcess(Settings settings) {
    String network = networkIdentity();
    return new ProcessInfo(
        network,
        settings.text("host.id").orElseGet(() -> network + "/" + sharedMemoryIdentity()),
        HostNames.ofSystem(),
        ProcessHandle.current().pid(),
        BuildId.ofThisProcess().text());
  }

  static ProcessInfo read(Decoder in) throws ProtocolException {
    String network = in.text();
    String host = in.text();
    int mark = host.indexOf(BUILD_MARK);
    return new ProcessInfo(
        network,
        host.substring(mark + 1),
        in.text(),
        in.int64(),
        host.substring(0, Math.max(0, mark)));
  }

  public String whereabouts() {
    return Roster.whereabouts(hostName, pid);
  }

  /** Returns its entry in a roster, with a local rank of 0. */
  public Roster.Entry entry(long id, InetSocketAddress address) {
    long hostHash = ByteBuffer.wrap(Hmac.derive(new byte[0], host, new byte[0])).getLong();
    return new Roster.Entry(id, hostHash, 0, hostName, pid, address);
  }

  /** Returns text such as {@code rank 2 (host node1, pid 4711)}. */
  String asRank(int rank) {
    return "rank " + rank + " (" + whereabouts() + ")";
  }

  /** Returns why this rank 0 cannot be in a job with another rank, if their builds differ. */
  Optional<String> buildConflict(int rank, ProcessInfo other) {
    return buildConflict(asRank(0), other, other.asRank(rank));
  }

  public Optional<String> buildConflict(String name, ProcessInfo other, String otherName) {
    return new BuildId(build).conflict(name, new BuildId(other.build), otherName);
  }

  Encoder write(Encoder out) {
    return out.text(network)
        .text(build.isEmpty() && !host.contains(BUILD_MARK) ? host : build + BUILD_MARK + host)
        .text(hostName)
        .int64(pid);
  }

  private static String networkIdentity() {
    String boot = firstLine("/proc/sys/kernel/random/boot_id");
    try {
      if (!boot.isEmpty()) {
        return boot + "/" + Files.readSymbolicLink(Path.of("/proc/self/ns/net"));
      }
    } catch (IOException noNamespaces) {
      // Fall back on the hardware addresses of the interfaces, which are slower to read.
    }
    TreeSet<String> interfaces = new TreeSet<>();
    try {
      for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
        interfaces.add(Arrays.toString(each.getHardwareAddress()));
      }
    } catch (IOException noInterfaces) {
      // Then only this host can be reached, and its name will do.
    }
    return boot + "/" + HostNames.ofSystem() + "/" + interfaces.toString().hashCode();
  }

  /** Tells apart containers that share the host's network but not its /dev/shm. */
  private static String sharedMemoryIdentity() {
    try {
      return String.valueOf(Files.getAttribute(Path.of("/dev/shm"), "unix:dev"));
    } catch (IOException | UnsupportedOperationException | IllegalArgumentException none) {
      return "";
    }
  }

  private static String firstLine(String file) {
    try {
      return Files.readString(Path.of(file)).strip();
    } catch (IOException absent) {
      return "";
    }
  }
}
