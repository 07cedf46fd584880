package io.ccl.backend.nccl.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.binding.NcclFinder;
import io.ccl.backend.nccl.standin.StandIns;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.util.Map;
import java.util.Optional;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.JCudaDriver;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.function.Executable;

/**
 * Breaks CUDA's and NCCL's rules on purpose, to show that the stand-ins catch it. Otherwise passing
 * on them would prove little.
 */
@ExtendWith(StandIns.class)
class StrictnessTest {
  private record Alone(
      int rank, int size, int localRank, int localSize, InetAddress address, Settings settings)
      implements RankContext {}

  private CudaRank rank;
  private long memory;

  @BeforeEach
  void open() {
    Settings settings = Settings.of(StandIns.options("nccl").build(), Map.of(), Map.of());
    rank =
        new CudaRank(
            Driver.load(settings),
            new Alone(0, 1, 0, 1, InetAddress.getLoopbackAddress(), settings));
    memory = rank.allocator().take(512).address();
  }

  @AfterEach
  void close() {
    rank.close();
  }

  @Test
  void workWaitsUntilItsStreamIsWaitedOn() {
    MemorySegment pinned = rank.allocator().takePinned(4).segment();
    pinned.set(JAVA_INT, 0, 7);
    rank.queue().zero(memory, 4);
    rank.queue().copy(pinned.address(), memory, 4);
    assertEquals(7, pinned.get(JAVA_INT, 0));
    rank.queue().synchronize();
    assertEquals(0, pinned.get(JAVA_INT, 0));
    assertTrue(memory >>> 57 != 0, "no x86-64 process can touch such an address");
  }

  @Test
  void theDriverChecksBoundsAndContexts() {
    breaksARule(() -> rank.queue().copy(memory + 500, memory, 13));
    breaksARule(() -> rank.queue().zero(memory + 1, 512));
    breaksARule(() -> rank.gpu().check("", JCudaDriver.cuMemAlloc(new CUdeviceptr(), 8)));
    rank.queue().launch(DataType.INT32, ReduceOp.SUM, 2, memory, memory, memory, 2, 129);
    breaksARule(rank.queue()::synchronize);
  }

  @Test
  void ncclChecksReadinessContextsOverlapAndMatching() {
    Nccl nccl = NcclFinder.find(Optional.of("" + StandIns.folder()), Map.of());
    MemorySegment slot = Arena.ofAuto().allocate(8, 8);
    inContext(() -> nccl.init(slot.address(), 1, nccl.uniqueId(), 0));
    long comm = slot.get(ValueLayout.JAVA_LONG, 0);
    assertTrue(nccl.isReady(comm, slot));

    breaksARule(() -> nccl.broadcast(memory, memory, 8, 0, comm, 0));
    breaksARule(() -> inContext(() -> nccl.broadcast(memory, memory, 513, 0, comm, 0)));
    breaksARule(() -> inContext(() -> nccl.allGather(memory, memory + 4, 8, comm, 0)));
    breaksARule(() -> inContext(() -> nccl.allToAll(memory, memory, 8, comm, 0)));

    inContext(
        () ->
            nccl.group(
                () -> {
                  nccl.send(memory, 8, 0, comm, 0);
                  nccl.receive(memory + 8, 4, 0, comm, 0);
                }));
    assertFalse(nccl.isReady(comm, slot));
    breaksARule(() -> inContext(() -> nccl.broadcast(memory, memory, 8, 0, comm, 0)));
    CudaStream stream = CudaStream.borrow(rank.gpu(), 0);
    breaksARule(
        () -> {
          while (!nccl.isReady(comm, slot) || !stream.isIdle()) {
            Thread.onSpinWait();
          }
        });
    nccl.abort(comm);
  }

  private void inContext(Runnable call) {
    var _ =
        rank.gpu()
            .call(
                () -> {
                  call.run();
                  return 0;
                });
  }

  private static void breaksARule(Executable call) {
    long before = StandIns.get("violations");
    assertThrows(CclException.class, call);
    assertTrue(StandIns.get("violations") > before);
    StandIns.set("violations", before);
  }
}
