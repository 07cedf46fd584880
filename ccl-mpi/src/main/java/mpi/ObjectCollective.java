package mpi;

import io.ccl.Blocks;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Objects;

/**
 * Runs a collective on {@code MPI.OBJECT}. Each block is serialized by itself, and travels in one
 * of ccl's calls with variable counts. A reduction gathers its operands, and folds them in rank
 * order on the ranks that need the result.
 */
final class ObjectCollective {
  private final Collective call;
  private final Communicator ccl;

  ObjectCollective(Collective call) {
    this.call = call;
    this.ccl = call.context().ccl;
  }

  void run() {
    int root = call.root();
    boolean isRoot = ccl.rank() == root;
    switch (call.kind()) {
      case BCAST -> {
        byte[] bytes = ccl.broadcastBytes(isRoot ? serialize(call.in().getFirst()) : null, root);
        if (!isRoot) {
          store(call.out().getFirst(), Serialization.read(bytes), root);
        }
      }
      case GATHER, GATHERV -> storeEach(ccl.gatherVariable(input(), root));
      case ALLGATHER, ALLGATHERV -> storeEach(ccl.allGatherVariable(input()));
      case SCATTER, SCATTERV -> {
        long[] counts = new long[ccl.size()];
        DeviceBuffer<Byte> all = isRoot ? inputs(counts) : null;
        try (Blocks<Byte> mine = ccl.scatterVariable(DataType.INT8, all, counts, root)) {
          store(call.out().getFirst(), Serialization.read(mine.block(root)), root);
        }
      }
      case ALLTOALL, ALLTOALLV -> storeEach(allToAll());
      case REDUCE -> fold(ccl.gatherVariable(input(), root), isRoot ? ccl.size() : 0);
      case ALLREDUCE -> fold(ccl.allGatherVariable(input()), ccl.size());
      case REDUCE_SCATTER, REDUCE_SCATTER_BLOCK -> fold(allToAll(), ccl.size());
      case SCAN -> fold(ccl.allGatherVariable(input()), ccl.rank() + 1);
      case EXSCAN -> fold(ccl.allGatherVariable(input()), ccl.rank());
    }
  }

  private static byte[] serialize(Region data) {
    return Serialization.write(data.objects());
  }

  private DeviceBuffer<Byte> input() {
    return DeviceBuffer.wrap(serialize(call.in().getFirst()));
  }

  /** Returns the blocks for all ranks end to end, and puts their lengths into {@code counts}. */
  private DeviceBuffer<Byte> inputs(long[] counts) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (int rank = 0; rank < counts.length; rank++) {
      byte[] block = serialize(block(call.in(), rank));
      counts[rank] = block.length;
      all.writeBytes(block);
    }
    return DeviceBuffer.wrap(all.toByteArray());
  }

  private Blocks<Byte> allToAll() {
    long[] counts = new long[ccl.size()];
    return ccl.allToAllVariable(inputs(counts), counts);
  }

  private Region block(List<Region> side, int rank) {
    return side.size() == 1 ? side.getFirst().block(rank, ccl.size()) : side.get(rank);
  }

  private void storeEach(Blocks<Byte> arrived) {
    try (arrived) {
      for (int rank = 0; rank < ccl.size() && !call.out().isEmpty(); rank++) {
        store(block(call.out(), rank), Serialization.read(arrived.block(rank)), rank);
      }
    }
  }

  /** Stores the reduction of the blocks of the first {@code ranks} ranks, if there are any. */
  private void fold(Blocks<Byte> arrived, int ranks) {
    try (arrived) {
      if (ranks == 0) {
        return;
      }
      Region room = call.out().getFirst();
      Object[] result = checked(room, Serialization.read(arrived.block(0)), 0);
      for (int rank = 1; rank < ranks; rank++) {
        Object[] next = checked(room, Serialization.read(arrived.block(rank)), rank);
        result = Objects.requireNonNull(call.reduction()).combineObjects(result, next, room);
      }
      room.store(result);
    }
  }

  private static void store(Region room, Object[] objects, int source) {
    room.store(checked(room, objects, source));
  }

  private static Object[] checked(Region room, Object[] objects, int source) {
    if (objects.length != room.bytes()) {
      throw new MPIException(
          MPI.ERR_NOT_SAME,
          "rank "
              + source
              + " sent "
              + objects.length
              + " objects in a collective, but this rank expects "
              + room.bytes()
              + ": make the counts agree");
    }
    return objects;
  }
}
