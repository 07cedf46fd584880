package io.ccl.cli.bench;

import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.ReduceOp;

/** One call, with its buffers sliced to size, that can be repeated. */
final class BenchCase<T> {
  final Communicator world;
  final BenchOperation operation;
  final BufferPlacement placement;
  final ReduceOp op;
  final int root;

  /** The elements in a block. */
  final long count;

  final DeviceBuffer<T> in;
  final DeviceBuffer<T> out;

  /** An in-place call uses only the first buffer. */
  BenchCase(
      Communicator world,
      Workload<T> workload,
      BufferPlacement placement,
      long bytes,
      DeviceBuffer<T> first,
      DeviceBuffer<T> second) {
    this.world = world;
    this.operation = workload.operation();
    this.placement = placement;
    this.op = workload.op();
    this.root = workload.root();
    int ranks = world.size();
    this.count = bytes / workload.type().byteSize() / operation.blocks(ranks);
    this.in = slice(first, operation.inputBlocks(ranks));
    this.out =
        slice(
            placement == BufferPlacement.IN_PLACE ? first : second, operation.outputBlocks(ranks));
  }

  /** Returns the size of the larger buffer. */
  long bytes() {
    return Math.max(in.count(), out.count()) * in.type().byteSize();
  }

  void call() {
    switch (operation) {
      case ALL_REDUCE -> world.allReduce(in, out, op);
      case BROADCAST -> world.broadcast(in, root);
      case REDUCE -> world.reduce(in, out, op, root);
      case ALL_GATHER -> world.allGather(in, out);
      case REDUCE_SCATTER -> world.reduceScatter(in, out, op);
      case ALL_TO_ALL -> world.allToAll(in, out);
      case GATHER -> world.gather(in, out, root);
      case SCATTER -> world.scatter(in, out, root);
      case SCAN -> world.scan(in, op);
      case EXCLUSIVE_SCAN -> world.exclusiveScan(in, op);
      case SEND_RECEIVE -> world.sendReceive(in, neighbour(1), out, neighbour(-1), 0);
      case BARRIER -> world.barrier();
    }
  }

  private int neighbour(int distance) {
    return Math.floorMod(world.rank() + distance, world.size());
  }

  /** In place, the smaller buffer is this rank's block of the larger. */
  private DeviceBuffer<T> slice(DeviceBuffer<T> whole, int blocks) {
    boolean inner =
        placement == BufferPlacement.IN_PLACE && blocks < operation.blocks(world.size());
    return whole.slice(inner ? world.rank() * count : 0, blocks * count);
  }
}
