package mpi;

import io.ccl.ReduceOp;
import java.nio.Buffer;
import java.util.ArrayList;
import java.util.List;
import mpi.Collective.Kind;
import org.jspecify.annotations.Nullable;

/** Turns the arguments of a collective that moves data into what this rank sends and receives. */
final class Collectives {
  /**
   * Whether a broadcast's root may pass a smaller count than the others. MPI forbids that, but Open
   * MPI lets short ones pass.
   */
  private static final boolean SHORT_BROADCASTS = Boolean.getBoolean("mpi.short.broadcasts");

  private Collectives() {}

  static Collective bcast(TypedBuffer buffer, int count, int root) {
    List<Region> data = List.of(buffer.items(count));
    return buffer.isRoot(root)
        ? of(buffer, Kind.BCAST, data, List.of(), root)
        : of(buffer, Kind.BCAST, List.of(), data, root);
  }

  /** Runs a broadcast, which under {@link #SHORT_BROADCASTS} first tells all ranks its length. */
  static void runBcast(TypedBuffer buffer, int count, int root) {
    Collective call = bcast(buffer, count, root);
    if (SHORT_BROADCASTS) {
      Context context = buffer.context();
      Region data = buffer.items(count);
      long offered = context.rank == root ? data.bytes() : 0;
      long sent = context.guard(() -> context.ccl.allReduce(offered, ReduceOp.MAX));
      if (sent < data.bytes()) {
        call = bcast(buffer, (int) (sent / data.layout().size), root);
      }
    }
    call.run();
  }

  static Collective gather(
      TypedBuffer send, int sendCount, TypedBuffer receive, int receiveCount, int root) {
    List<Region> out = send.isRoot(root) ? List.of(receive.forAllRanks(receiveCount)) : List.of();
    return of(send, Kind.GATHER, List.of(send.items(sendCount)), out, root);
  }

  static Collective gatherInPlace(TypedBuffer buffer, int count, int root) {
    return buffer.isRoot(root)
        ? of(
            buffer,
            Kind.GATHER,
            List.of(buffer.ownBlock(count)),
            List.of(buffer.forAllRanks(count)),
            root)
        : gather(buffer, count, buffer, count, root);
  }

  static Collective gatherv(
      TypedBuffer send,
      int sendCount,
      TypedBuffer receive,
      int @Nullable [] counts,
      int @Nullable [] displacements,
      int root) {
    List<Region> out = send.isRoot(root) ? blocks(receive, counts, displacements) : List.of();
    return of(send, Kind.GATHERV, List.of(send.items(sendCount)), out, root);
  }

  static Collective gathervInPlace(
      TypedBuffer buffer, int[] counts, int[] displacements, int root) {
    List<Region> all = blocks(buffer, counts, displacements);
    return of(buffer, Kind.GATHERV, own(buffer, all), buffer.isRoot(root) ? all : List.of(), root);
  }

  static Collective scatter(
      TypedBuffer send, int sendCount, TypedBuffer receive, int receiveCount, int root) {
    List<Region> in = send.isRoot(root) ? List.of(send.forAllRanks(sendCount)) : List.of();
    return of(send, Kind.SCATTER, in, List.of(receive.items(receiveCount)), root);
  }

  static Collective scatterInPlace(TypedBuffer buffer, int count, int root) {
    return buffer.isRoot(root)
        ? of(
            buffer,
            Kind.SCATTER,
            List.of(buffer.forAllRanks(count)),
            List.of(buffer.ownBlock(count)),
            root)
        : scatter(buffer, count, buffer, count, root);
  }

  static Collective scatterv(
      TypedBuffer send,
      int @Nullable [] counts,
      int @Nullable [] displacements,
      TypedBuffer receive,
      int receiveCount,
      int root) {
    List<Region> in = send.isRoot(root) ? blocks(send, counts, displacements) : List.of();
    return of(send, Kind.SCATTERV, in, List.of(receive.items(receiveCount)), root);
  }

  static Collective scattervInPlace(
      TypedBuffer buffer, int[] counts, int[] displacements, int root) {
    List<Region> all = blocks(buffer, counts, displacements);
    return of(buffer, Kind.SCATTERV, buffer.isRoot(root) ? all : List.of(), own(buffer, all), root);
  }

  static Collective allGather(
      TypedBuffer send, int sendCount, TypedBuffer receive, int receiveCount) {
    return of(
        send,
        Kind.ALLGATHER,
        List.of(send.items(sendCount)),
        List.of(receive.forAllRanks(receiveCount)),
        0);
  }

  static Collective allGatherInPlace(TypedBuffer buffer, int count) {
    return of(
        buffer,
        Kind.ALLGATHER,
        List.of(buffer.ownBlock(count)),
        List.of(buffer.forAllRanks(count)),
        0);
  }

  static Collective allGatherv(
      TypedBuffer send, int sendCount, TypedBuffer receive, int[] counts, int[] displacements) {
    return of(
        send,
        Kind.ALLGATHERV,
        List.of(send.items(sendCount)),
        blocks(receive, counts, displacements),
        0);
  }

  static Collective allGathervInPlace(TypedBuffer buffer, int[] counts, int[] displacements) {
    List<Region> all = blocks(buffer, counts, displacements);
    return of(buffer, Kind.ALLGATHERV, own(buffer, all), all, 0);
  }

  static Collective allToAll(
      TypedBuffer send, int sendCount, TypedBuffer receive, int receiveCount) {
    return of(
        send,
        Kind.ALLTOALL,
        List.of(send.forAllRanks(sendCount)),
        List.of(receive.forAllRanks(receiveCount)),
        0);
  }

  static Collective allToAllv(
      TypedBuffer send,
      int[] sendCounts,
      int[] sendDisplacements,
      TypedBuffer receive,
      int[] receiveCounts,
      int[] receiveDisplacements) {
    return of(
        send,
        Kind.ALLTOALLV,
        blocks(send, sendCounts, sendDisplacements),
        blocks(receive, receiveCounts, receiveDisplacements),
        0);
  }

  static Collective allToAllw(
      Context context,
      @Nullable Buffer send,
      int[] sendCounts,
      int[] sendDisplacements,
      Datatype[] sendTypes,
      @Nullable Buffer receive,
      int[] receiveCounts,
      int[] receiveDisplacements,
      Datatype[] receiveTypes) {
    List<Region> in =
        context.guard(
            () -> typedBlocks(context.size, send, sendCounts, sendDisplacements, sendTypes));
    List<Region> out =
        context.guard(
            () ->
                typedBlocks(
                    context.size, receive, receiveCounts, receiveDisplacements, receiveTypes));
    return new Collective(context, Kind.ALLTOALLV, in, out, null, 0);
  }

  private static List<Region> typedBlocks(
      int ranks, @Nullable Buffer buffer, int[] counts, int[] displacements, Datatype[] types) {
    Checks.length(counts.length, ranks, "the array of counts");
    Checks.length(displacements.length, ranks, "the array of displacements");
    Checks.length(types.length, ranks, "the array of datatypes");
    List<Region> blocks = new ArrayList<>(ranks);
    for (int rank = 0; rank < ranks; rank++) {
      Layout layout = Datatype.layoutOf(counts[rank] == 0 ? MPI.BYTE : types[rank]);
      blocks.add(Region.of(buffer, 0, displacements[rank], counts[rank], layout));
    }
    return blocks;
  }

  private static List<Region> blocks(
      TypedBuffer buffer, int @Nullable [] counts, int @Nullable [] displacements) {
    return buffer.blocks(counts, displacements, buffer.context().size);
  }

  private static List<Region> own(TypedBuffer buffer, List<Region> all) {
    return List.of(all.get(buffer.context().rank));
  }

  private static Collective of(
      TypedBuffer buffer, Kind kind, List<Region> in, List<Region> out, int root) {
    return new Collective(buffer.context(), kind, in, out, null, root);
  }
}
