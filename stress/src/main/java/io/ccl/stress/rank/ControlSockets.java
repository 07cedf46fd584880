package io.ccl.stress.rank;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Breaks this process's control connections, as a proxy or a firewall might, and leaves its data
 * connections alone. They are the sockets in the epoll set that ccl's control thread waits on.
 */
final class ControlSockets {
  private static final Path SELF = Path.of("/proc/self");
  private static final int SHUT_RDWR = 2;
  private static final int ADDRESS_BYTES = 128;
  private static final MethodHandle SHUTDOWN = libc("shutdown", JAVA_INT, JAVA_INT);
  private static final MethodHandle CONNECT = libc("connect", JAVA_INT, ADDRESS, JAVA_INT);
  private static final MethodHandle PEER_NAME = libc("getpeername", JAVA_INT, ADDRESS, ADDRESS);

  private ControlSockets() {}

  /** Ends each connection with an RST or else a FIN. It waits until there is one to end. */
  static void breakAll(boolean reset) throws Throwable {
    int broken = 0;
    while (broken == 0) {
      Thread.sleep(1);
      for (int descriptor : polledByControlThread()) {
        broken += end(descriptor, reset) ? 1 : 0;
      }
    }
  }

  private static boolean end(int descriptor, boolean reset) throws Throwable {
    try (Arena arena = Arena.ofConfined()) {
      var length = arena.allocateFrom(JAVA_INT, ADDRESS_BYTES);
      if ((int) PEER_NAME.invokeExact(descriptor, arena.allocate(ADDRESS_BYTES), length) != 0) {
        return false;
      }
      // Linux resets a TCP connection that is connected again to AF_UNSPEC, which is all zeros.
      return reset
          ? (int) CONNECT.invokeExact(descriptor, arena.allocate(ADDRESS_BYTES), ADDRESS_BYTES) == 0
          : (int) SHUTDOWN.invokeExact(descriptor, SHUT_RDWR) == 0;
    }
  }

  /** Returns nothing unless the control thread is in epoll_wait at this moment. */
  private static List<Integer> polledByControlThread() throws IOException {
    List<Integer> descriptors = new ArrayList<>();
    try (Stream<Path> threads = Files.list(SELF.resolve("task"))) {
      for (Path thread : threads.toList()) {
        if (isControlThread(thread)) {
          // The system call's number and arguments, of which epoll_wait's first is the epoll set.
          String[] call = Files.readString(thread.resolve("syscall")).split(" ", -1);
          if (call.length > 3) {
            // Another system call's first argument may be any 64 bits, in hexadecimal after "0x".
            long epoll = Long.parseUnsignedLong(call[1].substring(2), 16);
            for (String line : Files.readAllLines(SELF.resolve("fdinfo/" + epoll))) {
              if (line.startsWith("tfd:")) {
                descriptors.add(Integer.valueOf(line.split("\\s+", -1)[1]));
              }
            }
          }
        }
      }
    } catch (NoSuchFileException notInEpollWait) {
      return List.of();
    }
    return descriptors;
  }

  private static boolean isControlThread(Path thread) {
    try {
      return Files.readString(thread.resolve("comm")).startsWith("ccl-control");
    } catch (IOException threadEnded) {
      // Linux reports a thread that ends during the read with ESRCH, not as a missing file.
      return false;
    }
  }

  @SuppressWarnings("restricted")
  private static MethodHandle libc(String name, MemoryLayout... arguments) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(JAVA_INT, arguments));
  }
}
