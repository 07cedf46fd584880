package io.ccl.backend.ucx;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.spi.HostMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class UcxJobTest {
  @BeforeAll
  static void needsUcx() {
    InstalledUcx.require();
  }

  /** Compiled code finds a null by taking SIGSEGV, at which UCX's own handler ends the process. */
  @Test
  void theJvmKeepsItsSignals() {
    Ccl.run(2, CclOptions.builder().backend("ucx").build(), Communicator::barrier);
    int[][] arrays = {new int[1], null};
    long lengths = 0;
    int caught = 0;
    for (int i = 1; i <= 3_000_000; i++) {
      try {
        lengths += arrays[i % 1_000_000 == 0 ? 1 : 0].length;
      } catch (NullPointerException expected) {
        caught++;
      }
    }
    assertEquals(3, caught);
    assertEquals(3_000_000 - 3, lengths);
  }

  @Test
  void itCanBeTheNetworkUnderSharedMemory() {
    CclOptions options =
        CclOptions.builder().setting("network", "ucx").setting("host.id", "a,b,a,b").build();
    Ccl.run(
        4,
        options,
        world -> {
          int[] data = IntStream.range(0, 700_001).map(i -> i * world.rank()).toArray();
          try (DeviceBuffer<Integer> buffer = world.allocate(DataType.INT32, data.length)) {
            buffer.write(data);
            world.allReduce(buffer, ReduceOp.SUM);
            buffer.read(data);
          }
          assertArrayEquals(IntStream.range(0, data.length).map(i -> 6 * i).toArray(), data);
          assertTrue(world.lastStats().transport().endsWith("+ucx"), world.lastStats()::transport);
        });
  }

  @Test
  void aTransportThatIsNotThereNamesTheSetting() {
    CclOptions options =
        CclOptions.builder().backend("ucx").setting("ucx.transports", "no-such").build();
    String message =
        assertThrows(CclException.class, () -> Ccl.run(2, options, Communicator::barrier))
            .getMessage();
    assertTrue(message.contains("CCL_UCX_TRANSPORTS"), message);
  }

  @Test
  void onlyMemoryThatAnotherThreadCannotFreeIsLent() {
    try (Arena shared = Arena.ofShared();
        Arena confined = Arena.ofConfined()) {
      assertFalse(Wire.canLend(HostMemory.of(shared.allocate(8))));
      assertFalse(
          Wire.canLend(HostMemory.of(MemorySegment.ofBuffer(shared.allocate(8).asByteBuffer()))));
      assertTrue(Wire.canLend(HostMemory.of(confined.allocate(8))));
      assertTrue(Wire.canLend(HostMemory.of(Arena.ofAuto().allocate(8))));
      assertTrue(Wire.canLend(HostMemory.of(MemorySegment.ofBuffer(ByteBuffer.allocateDirect(8)))));
    }
  }
}
