package io.ccl.stress.rank;

import io.ccl.AsyncCommunicator;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Request;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes blocking and non-blocking calls on one communicator, and checks every element of every
 * result.
 */
final class CheckedCalls implements AutoCloseable {
  private static final long TAG = 7;
  private static final int MOST_NANOS_BEFORE_AWAIT = 300_000;

  private final Communicator world;
  private final SplittableRandom random;
  private final int[] staging = new int[RandomCall.MOST_ELEMENTS];
  private final Buffers<Integer> ints;
  private final Buffers<Float> floats;

  private record Buffers<T>(DeviceBuffer<T> in, DeviceBuffer<T> out) {}

  /** Uses buffers from {@code world.allocate} if {@code allocated}, or else wrapped arrays. */
  CheckedCalls(Communicator world, boolean allocated) {
    this.world = world;
    this.random = new SplittableRandom(world.rank());
    int count = RandomCall.MOST_ELEMENTS;
    if (allocated) {
      ints = allocate(DataType.INT32);
      floats = allocate(DataType.FLOAT32);
    } else {
      ints = new Buffers<>(DeviceBuffer.wrap(new int[count]), DeviceBuffer.wrap(new int[count]));
      floats =
          new Buffers<>(DeviceBuffer.wrap(new float[count]), DeviceBuffer.wrap(new float[count]));
    }
  }

  private <T> Buffers<T> allocate(DataType<T> type) {
    return new Buffers<>(
        world.allocate(type, RandomCall.MOST_ELEMENTS),
        world.allocate(type, RandomCall.MOST_ELEMENTS));
  }

  /** Throws AssertionError if the call returns with a wrong result. */
  void make(RandomCall call) {
    if (call.floats()) {
      make(call, floats);
    } else {
      make(call, ints);
    }
  }

  private <T> void make(RandomCall call, Buffers<T> buffers) {
    CallKind operation = call.operation();
    int rank = world.rank();
    int size = world.size();
    int inputs = call.count() * (operation.readsAllBlocks() ? size : 1);
    int outputs = call.count() * (operation.writesAllBlocks() ? size : 1);
    DeviceBuffer<T> in = buffers.in.slice(0, inputs);
    DeviceBuffer<T> out = operation.isInPlace() ? in : buffers.out.slice(0, outputs);
    for (int i = 0; i < inputs; i++) {
      staging[i] = call.input(rank, i);
    }
    in.write(staged(inputs));
    if (random.nextBoolean()) {
      run(call, in, out);
    } else {
      Request request = start(call, in, out);
      if (random.nextBoolean()) {
        // This gives the progress thread time to take the call.
        LockSupport.parkNanos(random.nextInt(MOST_NANOS_BEFORE_AWAIT));
      }
      request.await();
    }
    if (rank != call.root() && (operation == CallKind.REDUCE || operation == CallKind.GATHER)) {
      return;
    }
    out.read(staged(outputs));
    for (int i = 0; i < outputs; i++) {
      if (staging[i] != call.output(rank, size, i)) {
        throw new AssertionError(
            "wrong result on rank %d of %d: element %d of %s is %#x, not %#x"
                .formatted(rank, size, i, call, staging[i], call.output(rank, size, i)));
      }
    }
  }

  private <T> void run(RandomCall call, DeviceBuffer<T> in, DeviceBuffer<T> out) {
    switch (call.operation()) {
      case ALL_REDUCE -> world.allReduce(in, call.op());
      case ALL_REDUCE_OUT_OF_PLACE -> world.allReduce(in, out, call.op());
      case BROADCAST -> world.broadcast(in, call.root());
      case REDUCE -> world.reduce(in, out, call.op(), call.root());
      case ALL_GATHER -> world.allGather(in, out);
      case REDUCE_SCATTER -> world.reduceScatter(in, out, call.op());
      case ALL_TO_ALL -> world.allToAll(in, out);
      case GATHER -> world.gather(in, out, call.root());
      case SCATTER -> world.scatter(in, out, call.root());
      case SCAN -> world.scan(in, call.op());
      case BARRIER -> world.barrier();
      case SEND_RECEIVE -> world.sendReceive(in, neighbour(1), out, neighbour(-1), TAG);
    }
  }

  private <T> Request start(RandomCall call, DeviceBuffer<T> in, DeviceBuffer<T> out) {
    AsyncCommunicator async = world.async();
    return switch (call.operation()) {
      case ALL_REDUCE -> async.allReduce(in, call.op());
      case ALL_REDUCE_OUT_OF_PLACE -> async.allReduce(in, out, call.op());
      case BROADCAST -> async.broadcast(in, call.root());
      case REDUCE -> async.reduce(in, out, call.op(), call.root());
      case ALL_GATHER -> async.allGather(in, out);
      case REDUCE_SCATTER -> async.reduceScatter(in, out, call.op());
      case ALL_TO_ALL -> async.allToAll(in, out);
      case GATHER -> async.gather(in, out, call.root());
      case SCATTER -> async.scatter(in, out, call.root());
      case SCAN -> async.scan(in, call.op());
      case BARRIER -> async.barrier();
      case SEND_RECEIVE -> async.sendReceive(in, neighbour(1), out, neighbour(-1), TAG);
    };
  }

  private int neighbour(int offset) {
    return Math.floorMod(world.rank() + offset, world.size());
  }

  private MemorySegment staged(int count) {
    return MemorySegment.ofArray(staging).asSlice(0, (long) count * Integer.BYTES);
  }

  @Override
  public void close() {
    ints.in.close();
    ints.out.close();
    floats.in.close();
    floats.out.close();
  }
}
