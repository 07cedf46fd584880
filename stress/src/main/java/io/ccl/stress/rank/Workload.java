package io.ccl.stress.rank;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.foreign.MemorySegment;

/** Makes calls on one communicator, and checks every element of every result. */
final class Workload implements AutoCloseable {
  private final Communicator world;
  private final int[] staging = new int[Call.MOST_ELEMENTS];
  private final Buffers<Integer> ints;
  private final Buffers<Float> floats;

  private record Buffers<T>(DeviceBuffer<T> in, DeviceBuffer<T> out) {}

  /** Its buffers are the backend's own, or else wrapped arrays. */
  Workload(Communicator world, boolean allocated) {
    this.world = world;
    int count = Call.MOST_ELEMENTS;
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
        world.allocate(type, Call.MOST_ELEMENTS), world.allocate(type, Call.MOST_ELEMENTS));
  }

  /** Throws AssertionError if the call returns with a wrong result. */
  void make(Call call) {
    if (call.floats()) {
      make(call, floats);
    } else {
      make(call, ints);
    }
  }

  private <T> void make(Call call, Buffers<T> buffers) {
    Operation operation = call.operation();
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
    switch (operation) {
      case ALL_REDUCE -> world.allReduce(in, call.op());
      case ASYNC_ALL_REDUCE -> world.async().allReduce(in, out, call.op()).await();
      case BROADCAST -> world.broadcast(in, call.root());
      case REDUCE -> world.reduce(in, out, call.op(), call.root());
      case ALL_GATHER -> world.allGather(in, out);
      case REDUCE_SCATTER -> world.reduceScatter(in, out, call.op());
      case ALL_TO_ALL -> world.allToAll(in, out);
      case GATHER -> world.gather(in, out, call.root());
      case SCATTER -> world.scatter(in, out, call.root());
      case SCAN -> world.scan(in, call.op());
      case BARRIER -> world.barrier();
      case SEND_RECEIVE ->
          world.sendReceive(in, (rank + 1) % size, out, (rank + size - 1) % size, 7);
    }
    if (rank != call.root() && (operation == Operation.REDUCE || operation == Operation.GATHER)) {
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
