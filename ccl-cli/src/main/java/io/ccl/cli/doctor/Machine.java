package io.ccl.cli.doctor;

import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.UnixOperatingSystemMXBean;
import io.ccl.cli.support.Text;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** Examines the JVM and the operating system. It sends nothing and looks up no name. */
final class Machine {
  private static final long AMPLE_SHARED_MEMORY = 256 << 20;
  private static final long LEAST_SHARED_MEMORY = 4 << 20;
  private static final long AMPLE_SOCKET_BUFFER = 2 << 20;
  private static final long AMPLE_DESCRIPTORS = 4096;

  private final DoctorReport report;

  Machine(DoctorReport report) {
    this.report = report;
  }

  void java() {
    report.section("Java");
    report.ok("JDK " + Runtime.version() + " in " + System.getProperty("java.home"));
    List<String> flags = ManagementFactory.getRuntimeMXBean().getInputArguments();
    // Properties may hold secrets.
    report.ok(
        "ccl run gives each rank "
            + flags.stream()
                .map(flag -> flag.replaceFirst("^(-D[^=]*)=.*", "$1=..."))
                .collect(Collectors.joining(" ")));
    report.ok(Runtime.getRuntime().availableProcessors() + " CPUs");
    int bits = Byte.SIZE * Integer.parseInt(vmOption("MaxVectorSize", "0"));
    if (!vmOption("TieredStopAtLevel", "0").equals("4")
        || !vmOption("UseCompiler", "").equals("true")) {
      report.note(
          "the optimising compiler is off, so reductions are slow",
          "remove -Xint or -XX:TieredStopAtLevel, also from JAVA_TOOL_OPTIONS");
    } else if (bits < 128) {
      report.note("the JVM uses no vector instructions", "remove any -XX:MaxVectorSize flag");
    } else {
      report.ok("vectors of " + bits + " bits");
    }
  }

  void sharedMemory(Path directory) {
    report.section("Shared memory");
    String elsewhere = "set CCL_SHM_DIR to a writable directory on tmpfs";
    String larger = "enlarge it (Docker: --shm-size=1g), or " + elsewhere;
    if (!Files.isDirectory(directory) || !Files.isWritable(directory)) {
      report.problem(directory + " is not a directory that you may write", elsewhere);
      return;
    }
    long free = directory.toFile().getUsableSpace();
    String fact = directory + " has " + Text.bytes(free) + " free";
    if (free < LEAST_SHARED_MEMORY) {
      report.problem(fact, larger);
    } else if (free < AMPLE_SHARED_MEMORY) {
      report.note(fact + ", which must also hold all allocated buffers", larger);
    } else if (!isInMemory(directory)) {
      report.note(fact + ", but lies on a disk", elsewhere);
    } else {
      report.ok(fact);
    }
  }

  void addresses() {
    report.section("Network");
    boolean reachable = false;
    try {
      for (NetworkInterface link : NetworkInterface.networkInterfaces().toList()) {
        List<InetAddress> addresses = link.inetAddresses().toList();
        if (link.isUp() && !addresses.isEmpty()) {
          reachable |= !link.isLoopback();
          List<String> shown = addresses.stream().map(InetAddress::getHostAddress).toList();
          report.ok(link.getName() + ", MTU " + link.getMTU() + ": " + String.join(" ", shown));
        }
      }
    } catch (SocketException e) {
      report.problem("interfaces cannot be listed: " + e.getMessage(), "bring up loopback");
    }
    if (!reachable) {
      report.note("only loopback is up, so jobs cannot span hosts", "bring up an interface");
    }
  }

  void limits() {
    for (String name : List.of("rmem_max", "wmem_max")) {
      try {
        String text = Files.readAllLines(Path.of("/proc/sys/net/core", name)).getFirst();
        socketBuffer("net.core." + name, Long.parseLong(text.strip()));
      } catch (IOException hidden) {
        report.ok("net.core." + name + " is not shown by this system");
      }
    }
    if (ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix) {
      long most = unix.getMaxFileDescriptorCount();
      String fact = "a process may have " + most + " open files and sockets";
      if (most < AMPLE_DESCRIPTORS) {
        report.note(fact + ", and rank 0 needs some for every rank", "ulimit -n 65536");
      } else {
        report.ok(fact);
      }
    }
  }

  void socketBuffer(String name, long bytes) {
    String fact = name + " is " + Text.bytes(bytes);
    if (bytes < AMPLE_SOCKET_BUFFER) {
      report.note(fact + ", which slows aeron-udp", "sysctl -w " + name + "=4194304");
    } else {
      report.ok(fact);
    }
  }

  private static boolean isInMemory(Path directory) {
    try {
      return List.of("tmpfs", "ramfs", "hugetlbfs").contains(Files.getFileStore(directory).type());
    } catch (IOException unknown) {
      return true;
    }
  }

  private static String vmOption(String name, String fallback) {
    try {
      return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
          .getVMOption(name)
          .getValue();
    } catch (IllegalArgumentException absent) {
      return fallback;
    }
  }
}
