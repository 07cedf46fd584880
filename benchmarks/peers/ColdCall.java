import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/**
 * The mean of a new process's first 2,000 steps of 16 KiB, as in {@code Step cold}, for any call.
 * Arguments: the call, a type and an operator.
 */
public final class ColdCall {
  private static final int CALLS = 2000;
  private static final int BYTES = 16384;

  private ColdCall() {}

  public static void main(String[] args) {
    DataType<?> type =
        DataType.values().stream()
            .filter(each -> each.name().equals(args[1]))
            .findAny()
            .orElseThrow();
    ReduceOp op =
        ReduceOp.values().stream()
            .filter(each -> each.name().equals(args[2]))
            .findAny()
            .orElseThrow();
    try (Communicator world = Ccl.join()) {
      measure(world, args[0], type, op);
    }
  }

  private static <T> void measure(Communicator world, String call, DataType<T> type, ReduceOp op) {
    int count = BYTES / type.byteSize();
    DeviceBuffer<T> data = world.allocate(type, count);
    DeviceBuffer<T> other = world.allocate(type, count);
    DeviceBuffer<T> block = other.slice(0, count / world.size());
    MemorySegment memory = data.asSegment();
    MemorySegment source =
        MemorySegment.ofArray(new long[BYTES / 8]).fill((byte) (1 + world.rank()));
    MemorySegment sink = MemorySegment.ofArray(new long[BYTES / 8]);
    int peer = 1 - world.rank();
    Runnable step =
        switch (call) {
          case "allReduce" -> () -> world.allReduce(data, op);
          case "async" -> () -> world.async().allReduce(data, op).await();
          case "broadcast" -> () -> world.broadcast(data, 0);
          case "reduce" -> () -> world.reduce(data, op, 0);
          case "allGather" -> () -> world.allGather(block, data);
          case "reduceScatter" -> () -> world.reduceScatter(data, block, op);
          case "allToAll" -> () -> world.allToAll(data, other);
          case "gather" -> () -> world.gather(block, data, 0);
          case "scatter" -> () -> world.scatter(data, block, 0);
          case "scan" -> () -> world.scan(data, op);
          case "exclusiveScan" -> () -> world.exclusiveScan(data, op);
          case "sendReceive" -> () -> world.sendReceive(data, peer, other, peer, 0);
          default -> throw new IllegalArgumentException("there is no call " + call);
        };
    world.barrier();
    long start = System.nanoTime();
    for (int i = 0; i < CALLS; i++) {
      memory.copyFrom(source);
      step.run();
      sink.copyFrom(memory);
    }
    double micros = world.allReduce((System.nanoTime() - start) / 1e3 / CALLS, ReduceOp.MAX);
    if (world.rank() == 0) {
      System.out.printf(Locale.ROOT, "%d %.3f%n", BYTES, micros);
    }
  }
}
