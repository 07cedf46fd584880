package io.ccl.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.io.File;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class HostDevicesTest {
  private static final String VECTORS = "--add-modules=jdk.incubator.vector";
  private static final String ADVICE = "start java with --add-modules jdk.incubator.vector";

  private final HostDevices devices = new HostDevices();
  private final RankDevice<Integer> ints = devices.device(DataType.INT32);

  @Test
  void allocatesZeroedAlignedMemory() {
    assertSame(ints, devices.device(DataType.INT32));
    for (int count : new int[] {0, 1, 1000}) {
      HostMemory memory = (HostMemory) ints.allocate(count);
      assertEquals(0, memory.segment().address() % 64);
      assertEquals(-1, memory.segment().mismatch(MemorySegment.ofArray(new int[count])));
      assertFalse(memory.isConfined());
      ints.free(memory);
    }
  }

  @Test
  void tooMuchMemoryIsACclException() {
    for (long count : new long[] {1L << 58, Long.MAX_VALUE / 4, Long.MAX_VALUE}) {
      assertThrows(CclException.class, () -> ints.allocate(count));
    }
  }

  @Test
  void freedMemoryIsRefused() {
    DeviceMemory live = ints.allocate(100_000);
    DeviceMemory freed = ints.allocate(100_000);
    ints.free(freed);
    for (long count : new long[] {2, 20, 100_000}) {
      assertThrows(IllegalStateException.class, () -> ints.copy(live, 0, freed, 0, count));
      assertThrows(
          IllegalStateException.class,
          () -> ints.reduce(ReduceOp.SUM, live, 0, live, 0, freed, 0, count));
    }
    ints.free(live);
  }

  @Test
  void withoutTheVectorModuleItSaysOnceHowToTurnItOn() throws Exception {
    String output = sumInNewJvm(400);
    assertEquals(1, output.lines().filter(line -> line.contains(ADVICE)).count());
  }

  @Test
  void onlyMuchWorkLoadsTheVectorApi() throws Exception {
    String small = sumInNewJvm(4, VECTORS, "-verbose:class");
    assertFalse(small.contains("jdk.incubator.vector."));
    String large = sumInNewJvm(400, VECTORS, "-verbose:class");
    assertTrue(large.contains("Int32Vector/"));
    assertFalse(large.contains(ADVICE));
  }

  private static String sumInNewJvm(int mebibytes, String... flags) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(flags));
    String classPath =
        String.join(
            File.pathSeparator,
            "target/test-classes",
            System.getProperty("jdk.module.path", ""),
            System.getProperty("java.class.path"));
    command.addAll(List.of("-cp", classPath, Sum.class.getName(), Integer.toString(mebibytes)));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(0, process.waitFor(), output);
    assertTrue(output.contains("total " + (long) mebibytes * Sum.COUNT * (Sum.COUNT - 1)), output);
    return output;
  }

  /**
   * Adds 0, 1, 2... to an array, as often as it is told for each of two types. Prints the total.
   */
  static final class Sum {
    static final int COUNT = (1 << 20) / Integer.BYTES;

    public static void main(String[] arguments) throws InterruptedException {
      int[] sums = new int[COUNT];
      HostMemory data = HostMemory.of(MemorySegment.ofArray(sums));
      HostMemory step = HostMemory.of(MemorySegment.ofArray(IntStream.range(0, COUNT).toArray()));
      for (DataType<?> type : List.of(DataType.INT32, DataType.UINT32)) {
        RankDevice<?> device = new HostDevices().device(type);
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--) {
          device.reduce(ReduceOp.SUM, data, 0, data, 0, step, 0, COUNT);
        }
      }
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        if (thread.getName().equals("ccl-kernel-warm-up")) {
          thread.join();
        }
      }
      System.out.println("total " + IntStream.of(sums).asLongStream().sum());
    }
  }
}
