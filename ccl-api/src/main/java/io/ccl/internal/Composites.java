package io.ccl.internal;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.ShardStep;
import io.ccl.spi.Collective;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The blocking calls that are made of several collectives. The API has checked the arguments
 * against each other. A buffer or list of counts that this rank lacks is null.
 */
public interface Composites {
  /** Runs an all-gather, reduce-scatter, gather or scatter whose blocks differ in length. */
  void uneven(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long @Nullable [] counts,
      @Nullable ReduceOp op,
      int root);

  void allToAll(Buffer<?> in, long[] sendCounts, Buffer<?> out, long[] receiveCounts);

  <T> Arrived<T> allGatherVariable(Buffer<T> in);

  <T> Arrived<T> gatherVariable(Buffer<T> in, int root);

  <T> Arrived<T> scatterVariable(
      DataType<T> type, @Nullable Buffer<T> in, long @Nullable [] counts, int root);

  <T> Arrived<T> allToAllVariable(Buffer<T> in, long[] sendCounts);

  byte[] broadcastBytes(byte @Nullable [] data, int root);

  List<byte[]> allGatherBytes(byte[] data);

  /** Reduces one element of 4 or 8 bytes, given and returned as its bits. */
  long allReduceScalar(DataType<?> type, long bits, ReduceOp op);

  void allReduceWithLocation(Buffer<?> values, Buffer<Long> locations, ReduceOp op);

  void allReduceBucketed(BufferList buffers, ReduceOp op);

  <T> void allReduceSharded(Buffer<T> data, ReduceOp op, @Nullable ShardStep<T> step);

  /** Treats the buffers, of which there is at least one, as a single vector. */
  void allReduceCompressed(BufferList data, ReduceOp op, Compressor compressor, Buffer<?> residual);

  /** Returns the length of a rank's shard: the first ranks take one more where some are left. */
  static long shardCount(long count, int rank, int size) {
    return count / size + (rank < count % size ? 1 : 0);
  }

  /** Returns where a rank's shard starts; for {@code rank == size}, where the last ends. */
  static long shardOffset(long count, int rank, int size) {
    return rank * (count / size) + Math.min(rank, count % size);
  }

  /** A new buffer, and how many of its elements came from each rank. */
  @SuppressWarnings("ArrayRecordComponent") // It is handed over, and never compared.
  record Arrived<T>(Buffer<T> data, long[] counts) {}
}
