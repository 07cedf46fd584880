package io.ccl.testkit.calls;

import static io.ccl.spi.Collective.ALL_GATHER;
import static io.ccl.spi.Collective.ALL_TO_ALL;
import static io.ccl.spi.Collective.BARRIER;
import static io.ccl.spi.Collective.BROADCAST;
import static io.ccl.spi.Collective.EXCLUSIVE_SCAN;
import static io.ccl.spi.Collective.GATHER;
import static io.ccl.spi.Collective.REDUCE;
import static io.ccl.spi.Collective.REDUCE_SCATTER;
import static io.ccl.spi.Collective.SCAN;
import static io.ccl.spi.Collective.SCATTER;

import io.ccl.AsyncCommunicator;
import io.ccl.CollectiveStats;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;
import io.ccl.Request;
import io.ccl.spi.Collective;
import io.ccl.spi.NativeCollectives;
import io.ccl.testkit.data.BufferAllocator;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.ElementBits;
import io.ccl.testkit.data.GuardedBuffer;
import io.ccl.testkit.data.Oracle;
import io.ccl.testkit.data.Values;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.zip.CRC32C;

/**
 * One rank's side of a {@link TestCall}: its buffers, the call itself, and the check of the result.
 */
public final class CheckedCall<T> implements AutoCloseable {
  private static final int MAX_DELAY_NANOS = 500_000;

  private final TestCall call;
  private final Collective collective;
  private final Data data;
  private final int rank;
  private final boolean hasInput;
  private final boolean hasOutput;
  private final Range<T> input;
  private final Range<T> output;

  /** A range of a buffer, in elements. */
  private record Range<T>(GuardedBuffer<T> holder, long start, long count) {
    DeviceBuffer<T> buffer() {
      return holder.buffer().slice(start, count);
    }
  }

  private CheckedCall(TestCall call, DataType<T> type, int rank, BufferAllocator allocator) {
    this.call = call;
    this.collective = call.operation().collective();
    this.data = call.data();
    this.rank = rank;
    this.hasInput = rank == call.root() || !is(SCATTER);
    this.hasOutput = !is(BARRIER) && (rank == call.root() || !is(GATHER, REDUCE));
    long in = hasInput ? elementCount(is(REDUCE_SCATTER, ALL_TO_ALL, SCATTER)) : 0;
    long out = hasOutput ? elementCount(is(ALL_GATHER, ALL_TO_ALL, GATHER)) : 0;
    Layout layout = call.layout();
    boolean shared =
        hasInput && hasOutput && (layout.inPlace() || is(BROADCAST, SCAN, EXCLUSIVE_SCAN));
    long inStart = shared && in < out ? rank * in : 0;
    long outStart = shared && out < in ? rank * out : 0;
    LongUnaryOperator content =
        i ->
            i >= inStart && i < inStart + in
                ? data.at(rank, i - inStart)
                : GuardedBuffer.FILLER.applyAsLong(i);
    GuardedBuffer<T> first =
        new GuardedBuffer<>(
            shared ? "data" : "in",
            allocator,
            layout.storageOf(rank),
            type,
            layout.offset(),
            shared ? Math.max(in, out) : in,
            content);
    GuardedBuffer<T> second =
        shared
            ? first
            : new GuardedBuffer<>(
                "out",
                allocator,
                layout.storageOf(2 * rank + 1),
                type,
                layout.offset() / 2,
                out,
                GuardedBuffer.FILLER);
    this.input = new Range<>(first, inStart, in);
    this.output = new Range<>(second, outStart, out);
  }

  public static CheckedCall<?> prepare(TestCall call, int rank, BufferAllocator allocator) {
    return new CheckedCall<>(call, call.operation().type(), rank, allocator);
  }

  /**
   * Makes the call and checks it. A wrong result is returned rather than thrown, so that all ranks
   * can go on to the next call.
   */
  public static CallOutcome run(Communicator world, TestCall call, Tolerance tolerance) {
    try (CheckedCall<?> checked = prepare(call, world.rank(), world::allocate)) {
      if (call.values() == Values.ROUGH) {
        // Not seeded: two runs of one call should see the ranks arrive in different orders.
        LockSupport.parkNanos(ThreadLocalRandom.current().nextInt(MAX_DELAY_NANOS));
      }
      String algorithm = checked.start(world).get().algorithm();
      try {
        return new CallOutcome(algorithm, checked.verify(tolerance, algorithm), "");
      } catch (AssertionError wrong) {
        return new CallOutcome(algorithm, 0, String.valueOf(wrong.getMessage()));
      }
    }
  }

  /** Starts the call, and returns a supplier that waits for it to complete. */
  public Supplier<CollectiveStats> start(Communicator world) {
    if (call.async()) {
      return callAsync(world.async())::stats;
    }
    callBlocking(world);
    CollectiveStats stats = world.lastStats();
    return () -> stats;
  }

  /** Starts the call directly on a backend's native collectives, bypassing the runtime. */
  public void start(NativeCollectives natives) {
    int width = data.type().byteSize();
    natives.start(
        collective,
        data.type(),
        call.operation().reduces() ? data.op() : null,
        call.count(),
        call.root(),
        hasInput ? input.holder.memory() : null,
        hasInput ? input.holder.offset() + input.start * width : 0,
        hasOutput ? output.holder.memory() : null,
        hasOutput ? output.holder.offset() + output.start * width : 0);
  }

  /**
   * Fails unless the output is right and no other memory was written. Returns a hash of the output.
   */
  public long verify(Tolerance tolerance, String algorithm) {
    if (!input.holder.equals(output.holder)) {
      input.holder.expectUnchanged();
    }
    MemorySegment result = output.holder.written(output.start, output.count);
    boolean rounding =
        call.operation().reduces()
            && data.type().isFloatingPoint()
            && (tolerance == Tolerance.ALWAYS
                || (tolerance == Tolerance.IF_NATIVE && algorithm.equals("native")));
    GuardedBuffer.compare(
        "out",
        data.type(),
        result,
        rounding ? i -> expectedWithinRounding(result, i) : this::expected);
    CRC32C digest = new CRC32C();
    digest.update(result.asByteBuffer());
    return digest.getValue();
  }

  @Override
  public void close() {
    input.holder.close();
    output.holder.close();
  }

  private long expected(long index) {
    long count = call.count();
    return switch (collective) {
      case BROADCAST -> data.at(call.root(), index);
      case ALL_GATHER, GATHER -> data.at((int) (index / count), index % count);
      case ALL_TO_ALL -> data.at((int) (index / count), rank * count + index % count);
      case SCATTER -> data.at(call.root(), rank * count + index);
      default -> data.fold(operands(), inputIndex(index));
    };
  }

  /** Returns the actual element if it differs only by rounding, and otherwise the expected one. */
  private long expectedWithinRounding(MemorySegment result, long index) {
    long actual = ElementBits.get(data.type(), result, index);
    return Oracle.isNear(
            data.type(), data.op(), r -> data.at(r, inputIndex(index)), operands(), actual)
        ? actual
        : expected(index);
  }

  private int operands() {
    return switch (collective) {
      case SCAN -> rank + 1;
      case EXCLUSIVE_SCAN -> rank;
      default -> call.ranks();
    };
  }

  private long inputIndex(long index) {
    return collective == REDUCE_SCATTER ? rank * call.count() + index : index;
  }

  private void callBlocking(Communicator world) {
    DeviceBuffer<T> in = input.buffer();
    DeviceBuffer<T> out = output.buffer();
    ReduceOp op = data.op();
    switch (collective) {
      case ALL_REDUCE -> world.allReduce(in, out, op);
      case BROADCAST -> world.broadcast(in, call.root());
      case REDUCE -> world.reduce(in, hasOutput ? out : null, op, call.root());
      case ALL_GATHER -> world.allGather(in, out);
      case REDUCE_SCATTER -> world.reduceScatter(in, out, op);
      case ALL_TO_ALL -> world.allToAll(in, out);
      case GATHER -> world.gather(in, hasOutput ? out : null, call.root());
      case SCATTER -> world.scatter(hasInput ? in : null, out, call.root());
      case SCAN -> world.scan(in, op);
      case EXCLUSIVE_SCAN -> world.exclusiveScan(in, op);
      case BARRIER -> world.barrier();
    }
  }

  private Request callAsync(AsyncCommunicator async) {
    DeviceBuffer<T> in = input.buffer();
    DeviceBuffer<T> out = output.buffer();
    ReduceOp op = data.op();
    return switch (collective) {
      case ALL_REDUCE -> async.allReduce(in, out, op);
      case BROADCAST -> async.broadcast(in, call.root());
      case REDUCE -> async.reduce(in, hasOutput ? out : null, op, call.root());
      case ALL_GATHER -> async.allGather(in, out);
      case REDUCE_SCATTER -> async.reduceScatter(in, out, op);
      case ALL_TO_ALL -> async.allToAll(in, out);
      case GATHER -> async.gather(in, hasOutput ? out : null, call.root());
      case SCATTER -> async.scatter(hasInput ? in : null, out, call.root());
      case SCAN -> async.scan(in, op);
      case EXCLUSIVE_SCAN -> async.exclusiveScan(in, op);
      case BARRIER -> async.barrier();
    };
  }

  private long elementCount(boolean onePerRank) {
    return onePerRank ? call.count() * call.ranks() : call.count();
  }

  private boolean is(Collective... any) {
    return List.of(any).contains(collective);
  }
}
