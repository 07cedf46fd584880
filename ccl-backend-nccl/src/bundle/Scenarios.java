import static io.ccl.DataType.INT32;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.PreparedCalls;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.backend.nccl.CudaInterop;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** One of two ranks of a job that checks one feature. Its argument names the scenario. */
final class Scenarios {
  /** Long enough for a message to go from card to card. */
  static final int COUNT = 50_001;

  /** What a rank prints last, if all its checks held. */
  static final String PASSED = "scenario passed";

  /** The scenarios, with the words that the report has for them. */
  enum Scenario {
    SPLIT("split, and staying out of one", Scenarios::split),
    ABORT("aborting a kernel that waits for its peer", Scenarios::abort),
    DEATH("a peer's death during a call, and reconfigure", Scenarios::death),
    MESSAGES("blocking and non-blocking messages", Scenarios::messages),
    PREPARED("prepared calls", Scenarios::prepared),
    TYPES("bool, complex and 8-bit float types, and a 16-bit average", Scenarios::types),
    STREAMS("every call on a stream, checked first and queued", InteropScenarios::streams),
    POINTERS("foreign pointers, and another context", InteropScenarios::pointers);

    final String title;
    private final Consumer<Communicator> body;

    Scenario(String title, Consumer<Communicator> body) {
      this.title = title;
      this.body = body;
    }
  }

  private Scenarios() {}

  static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      Scenario.valueOf(arguments[0]).body.accept(world);
    }
    System.out.println(PASSED);
  }

  private static void split(Communicator world) {
    try (Communicator reversed = world.split(0, -world.rank())) {
      DeviceBuffer<Integer> data = input(world);
      reversed.broadcast(data, 0);
      expect("a broadcast in a child", data, i -> value(1, i));
    }
    Optional<Communicator> alone =
        world.splitOrStayOut(world.rank() == 0 ? Communicator.NO_COLOR : 0, 0);
    require(alone.isPresent() == (world.rank() == 1), "only rank 1 has a child");
    alone.ifPresent(
        child -> {
          DeviceBuffer<Integer> data = input(world);
          child.allReduce(data, ReduceOp.SUM);
          expect("a sum on one rank", data, i -> value(1, i));
          child.close();
        });
    checkSum(world);
  }

  private static void abort(Communicator world) {
    try (Communicator child = world.duplicate()) {
      checkSum(child);
      world.barrier();
      if (world.rank() == 0) {
        Request request = waitingKernel(child);
        require(!request.await(Duration.ofMillis(500)), "the kernel waits");
        child.abort("on purpose");
        expectFailure(request, CclException.class);
      }
      world.barrier();
    }
    checkSum(world);
  }

  private static void death(Communicator world) {
    checkSum(world);
    if (world.rank() == 1) {
      world.receive(DeviceBuffer.wrap(new int[1]), 0, 0);
      Runtime.getRuntime().halt(0);
    }
    Request request = waitingKernel(world);
    world.send(DeviceBuffer.wrap(new int[1]), 1, 0);
    expectFailure(request, PeerFailedException.class);
    try (Communicator survivor = world.reconfigure(1)) {
      require(survivor.size() == 1, "one rank is left");
      DeviceBuffer<Integer> data = input(survivor);
      survivor.allReduce(data, ReduceOp.SUM);
      expect("a sum after reconfigure", data, i -> value(0, i));
    }
  }

  private static void messages(Communicator world) {
    int peer = 1 - world.rank();
    DeviceBuffer<Integer> mine = input(world);
    DeviceBuffer<Integer> first = world.allocate(INT32, COUNT);
    DeviceBuffer<Integer> second = world.allocate(INT32, COUNT);
    DeviceBuffer<Integer> small = world.allocate(INT32, 5);
    world.sendReceive(mine, peer, first, peer, 0);
    require(world.lastStats().transport().equals("nccl"), "a blocking message goes through NCCL");
    for (Request request :
        List.of(world.async().receive(second, peer, 1), world.async().send(mine, peer, 1))) {
      request.await();
      require(request.stats().transport().equals("nccl"), "a non-blocking one does too");
    }
    world.sendReceive(mine.slice(0, 5), peer, small, peer, 2);
    for (DeviceBuffer<Integer> received : List.of(first, second, small)) {
      expect("a message", received, i -> value(peer, i));
    }
  }

  private static void prepared(Communicator world) {
    DeviceBuffer<Integer> mine = input(world);
    DeviceBuffer<Integer> sums = world.allocate(INT32, COUNT);
    DeviceBuffer<Integer> all = world.allocate(INT32, 2 * COUNT);
    DeviceBuffer<Integer> spread = input(world);
    try (PreparedCalls step =
        world.prepare(
            calls -> {
              calls.allReduce(mine, sums, ReduceOp.SUM);
              calls.allGather(mine, all);
              calls.broadcast(spread, 1);
              calls.allReduce(spread, ReduceOp.SUM);
            })) {
      for (int run = 1; run <= 3; run++) {
        int factor = 1 << run;
        step.run();
        expect("a prepared sum", sums, Scenarios::sum);
        expect("a prepared all-gather", all, i -> value(i / COUNT, i % COUNT));
        expect("a sum of a broadcast", spread, i -> factor * value(1, i));
      }
    }
  }

  private static void types(Communicator world) {
    int rank = world.rank();
    // Every pair of codes, except those that are not finite.
    byte[] codes = new byte[120 * 120];
    byte[] sums4 = new byte[codes.length];
    byte[] sums5 = new byte[codes.length];
    byte[] flags = new byte[codes.length];
    byte[] either = new byte[codes.length];
    for (int i = 0; i < codes.length; i++) {
      byte a = (byte) (i / 120);
      byte b = (byte) (i % 120 | 0x80 * (i / 120 % 2));
      codes[i] = rank == 0 ? a : b;
      sums4[i] =
          DataType.Float8E4M3.fromFloat(
              DataType.Float8E4M3.toFloat(a) + DataType.Float8E4M3.toFloat(b));
      sums5[i] =
          DataType.Float8E5M2.fromFloat(
              DataType.Float8E5M2.toFloat(a) + DataType.Float8E5M2.toFloat(b));
      flags[i] = (byte) (i >> rank & 1);
      either[i] = (byte) ((i | i >> 1) & 1);
    }
    checkBytes(world, DataType.FLOAT8_E4M3, ReduceOp.SUM, codes, sums4);
    checkBytes(world, DataType.FLOAT8_E5M2, ReduceOp.SUM, codes, sums5);
    checkBytes(world, DataType.BOOL, ReduceOp.OR, flags, either);

    float[] single = rank == 0 ? new float[] {1, 2} : new float[] {3, -5};
    DeviceBuffer<DataType.Complex64> complex = world.allocate(DataType.COMPLEX64, 1);
    complex.write(MemorySegment.ofArray(single));
    world.allReduce(complex, ReduceOp.PRODUCT);
    complex.read(MemorySegment.ofArray(single));
    require(Arrays.equals(single, new float[] {13, 1}), "a complex product is right");

    double[] wide = {rank + 0.5, -3.0 * rank};
    DeviceBuffer<DataType.Complex128> wideComplex = world.allocate(DataType.COMPLEX128, 1);
    wideComplex.write(MemorySegment.ofArray(wide));
    world.allReduce(wideComplex, ReduceOp.AVG);
    wideComplex.read(MemorySegment.ofArray(wide));
    require(Arrays.equals(wide, new double[] {1, -1.5}), "a complex average is right");

    short[] half = {DataType.BFloat16.fromFloat(1 + 3 * rank)};
    DeviceBuffer<DataType.BFloat16> halves = world.allocate(DataType.BFLOAT16, 1);
    halves.write(half);
    world.allReduce(halves, ReduceOp.AVG);
    halves.read(half);
    require(DataType.BFloat16.toFloat(half[0]) == 2.5f, "a bfloat16 average is right");
  }

  private static void checkBytes(
      Communicator world, DataType<?> type, ReduceOp op, byte[] mine, byte[] expected) {
    DeviceBuffer<?> data = world.allocate(type, mine.length);
    data.write(MemorySegment.ofArray(mine));
    world.allReduce(data, op);
    byte[] found = new byte[mine.length];
    data.read(MemorySegment.ofArray(found));
    int wrong = Arrays.mismatch(expected, found);
    require(wrong < 0, op + " of " + type + " is right at element " + wrong);
  }

  /** Starts a sum that the peer never joins. Being queued, it reaches the card unchecked. */
  private static Request waitingKernel(Communicator world) {
    CudaInterop cuda = world.extension(CudaInterop.class).orElseThrow();
    return cuda.queueOnStream(world, 0).allReduce(input(world), ReduceOp.SUM);
  }

  private static void expectFailure(Request request, Class<? extends CclException> expected) {
    try {
      request.await();
    } catch (CclException e) {
      if (expected.isInstance(e)) {
        return;
      }
      throw e;
    }
    throw new AssertionError("the call did not fail");
  }

  private static void checkSum(Communicator world) {
    DeviceBuffer<Integer> data = input(world);
    world.allReduce(data, ReduceOp.SUM);
    expect("a sum", data, Scenarios::sum);
  }

  static int value(int rank, int index) {
    return 1000 * (rank + 1) + index * (rank + 2);
  }

  static int sum(int index) {
    return value(0, index) + value(1, index);
  }

  static DeviceBuffer<Integer> input(Communicator world) {
    DeviceBuffer<Integer> buffer = world.allocate(INT32, COUNT);
    buffer.write(IntStream.range(0, COUNT).map(i -> value(world.rank(), i)).toArray());
    return buffer;
  }

  static void expect(String what, DeviceBuffer<Integer> buffer, IntUnaryOperator element) {
    int[] found = new int[(int) buffer.count()];
    buffer.read(found);
    int wrong = Arrays.mismatch(IntStream.range(0, found.length).map(element).toArray(), found);
    require(wrong < 0, what + " is right at element " + wrong);
  }

  static void require(boolean condition, String claim) {
    if (!condition) {
      throw new AssertionError("it is not so that " + claim);
    }
  }
}
