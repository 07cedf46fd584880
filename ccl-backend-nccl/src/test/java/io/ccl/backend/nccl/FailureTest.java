package io.ccl.backend.nccl;

import static io.ccl.DataType.INT32;
import static io.ccl.backend.nccl.Checks.await;
import static io.ccl.backend.nccl.Checks.refused;
import static io.ccl.backend.nccl.standin.StandIns.options;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.standin.StandIns;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** After each test, {@link StandIns} checks that no group, communicator or memory is left. */
@ExtendWith(StandIns.class)
class FailureTest {
  @TempDir Path rendezvous;

  @ParameterizedTest
  @CsvSource({
    "ncclCommInitRankConfig, 0",
    "ncclCommInitRankConfig, 1",
    "ncclCommGetAsyncError, 1",
    "ncclAllReduce, 1",
    "ncclSend, 1",
    "ncclRecv, 0",
    "ncclCommSplit, 1"
  })
  void anErrorCarriesNcclsWordsAndEndsEveryRank(String function, int spared) {
    StandIns.fail(function, spared);
    refused(
        CclException.class,
        () ->
            Ccl.run(
                2,
                options("nccl").build(),
                world -> {
                  world.allReduce(new int[10], ReduceOp.SUM);
                  world.allReduce(world.allocate(INT32, 10), ReduceOp.XOR);
                  world.duplicate().close();
                }),
        "unhandled system error",
        "a fault injected by the test");
  }

  @Test
  void aMismatchNeverReachesNccl() {
    long calls = StandIns.get("nccl_calls");
    refused(
        MismatchException.class,
        () ->
            Ccl.run(2, options("nccl").build(), world -> world.broadcast(new int[4], world.rank())),
        "root");
    assertEquals(calls, StandIns.get("nccl_calls"));
  }

  @Test
  void aDeadlineStopsAKernelThatWaitsForAPeer() {
    CountDownLatch timedOut = new CountDownLatch(1);
    long calls = StandIns.get("nccl_calls");
    // Loads the libraries first: that may take longer than the timeout below.
    Ccl.run(1, options("nccl").build(), Communicator::barrier);
    CclOptions options =
        options("nccl").setting("nccl.check", "off").timeout(Duration.ofSeconds(3)).build();
    refused(
        CclTimeoutException.class,
        () ->
            Ccl.run(
                2,
                options,
                world -> {
                  if (world.rank() == 1) {
                    await(timedOut);
                    return;
                  }
                  try {
                    world.allReduce(new int[10], ReduceOp.SUM);
                  } finally {
                    timedOut.countDown();
                  }
                }),
        "rank 1");
    assertEquals(calls + 1, StandIns.get("nccl_calls"));
  }

  @Test
  void ranksThatShareAGpuAreToldWhatToDo() {
    StandIns.set("cards", 1);
    refused(
        CclException.class,
        () -> Ccl.run(2, options("nccl").build(), Communicator::barrier),
        "same GPU",
        "backend cuda",
        "NCCL_MULTI_RANK_GPU_ENABLE");
  }

  @Test
  void ranksMustAgreeOnHowCallsAreCut() {
    for (String message : failures(rank -> options("nccl").setting("nccl.piece", rank + 1 + "k"))) {
      assertTrue(message.matches(".*CCL_NCCL_PIECE=1024.*CCL_NCCL_PIECE=2048.*"), message);
    }
  }

  @Test
  void tlsIsNeverSilentlyBypassed() {
    for (String message :
        failures(rank -> options("nccl").tls(true).setting("host.id", "h" + rank))) {
      assertTrue(message.contains("NCCL does not encrypt"), message);
    }
  }

  @Test
  void aFullGpuRefusesTheAllocationAlone() {
    StandIns.set("capacity", StandIns.get("used") + (4 << 20));
    try (Communicator world = Ccl.join(options("nccl").build())) {
      refused(CclException.class, () -> world.allocate(INT32, 2 << 20), "no room", "8388608");
      world.allocate(INT32, 800_000).close();
      DeviceBuffer<Integer> other = world.allocate(INT32, 900_000);
      world.allReduce(other, ReduceOp.SUM);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "driver_version, 11080, CUDA 11.8",
    "cards, 0, no CUDA-capable device",
    "nccl_version, 21602, NCCL 2.16.2"
  })
  void anUnfitMachineIsNamed(String knob, long value, String expected) {
    StandIns.set(knob, value);
    refused(CclException.class, () -> Ccl.join(options("nccl").build()), expected);
  }

  @ParameterizedTest
  @CsvSource({"cuda.device, 16", "cuda.pool, much", "nccl.check, maybe", "nccl.piece, 0"})
  void aBadSettingIsNamed(String name, String value) {
    refused(
        IllegalArgumentException.class,
        () -> Ccl.join(options("nccl").setting(name, value).build()),
        "ccl." + name);
  }

  /** Returns why each of two ranks, with options of their own, failed to join. */
  private List<String> failures(IntFunction<CclOptions.Builder> options) {
    Consumer<Integer> join =
        rank ->
            Ccl.join(
                    options
                        .apply(rank)
                        .rank(rank)
                        .worldSize(2)
                        .rendezvous("" + rendezvous)
                        .token("only-for-this-test-0123456789")
                        .build())
                .close();
    return IntStream.range(0, 2)
        .mapToObj(
            rank ->
                CompletableFuture.runAsync(
                        () -> join.accept(rank), task -> new Thread(task).start())
                    .handle((_, failure) -> String.valueOf(failure)))
        .toList()
        .stream()
        .map(CompletableFuture::join)
        .toList();
  }
}
