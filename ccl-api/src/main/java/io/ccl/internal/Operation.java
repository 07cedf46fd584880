package io.ccl.internal;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.ShardStep;
import io.ccl.spi.Collective;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One collective call and its checked arguments. A blocking call gives it to {@link Engine#run},
 * and a non-blocking call to {@link Engine#submit}. Blocking calls reuse one object, so that they
 * allocate nothing.
 *
 * <p>The call reads {@link #in}, and writes {@link #out} and the buffers of {@link #list}; {@link
 * #writesInput}, {@link #writesOutput} and {@link #onlyReadsList} give the exceptions. An argument
 * is null if the call has no such argument, or if this rank ignores it.
 *
 * @param <R> what the call returns
 */
public final class Operation<R extends @Nullable Object> {
  /** What to run. Every kind but the first is a composite call: several collectives in a row. */
  public enum Kind {
    /** A {@link #collective} whose blocks all have {@link #count} elements. */
    COLLECTIVE,
    /** An all-gather, reduce-scatter, gather or scatter with {@link #counts}. */
    WITH_COUNTS,
    /** An all-to-all that sends {@link #counts} and receives {@link #receiveCounts}. */
    ALL_TO_ALL_WITH_COUNTS,
    /** An all-gather or a gather that returns {@link ReceivedBlocks}. */
    GATHER_VARIABLE,
    /** A scatter of {@link #counts} of a {@link #type} that returns {@link ReceivedBlocks}. */
    SCATTER_VARIABLE,
    /** An all-to-all that sends {@link #counts} and returns {@link ReceivedBlocks}. */
    ALL_TO_ALL_VARIABLE,
    /** Returns a copy of the root's {@link #bytes}. */
    BROADCAST_BYTES,
    /** Returns a list of all ranks' {@link #bytes}. */
    ALL_GATHER_BYTES,
    /** An all-reduce of one element of a {@link #type}, in place in {@link #bits}. */
    SCALAR,
    /** An all-reduce of the values in {@link #in}, with their locations in {@link #out}. */
    WITH_LOCATION,
    /** An all-reduce or a broadcast of each buffer of {@link #list}. */
    BUCKETED,
    /** An all-reduce of {@link #out}, with an optional {@link #step} between its two phases. */
    SHARDED,
    /** An all-reduce of {@link #list} as one vector, whose residual is {@link #out}. */
    COMPRESSED,
    /**
     * A compressed all-gather, or a compressed reduce-scatter whose residual is the only buffer of
     * {@link #list}. Each rank's block has {@link #count} elements.
     */
    COMPRESSED_SHARDS,
    /**
     * A call that the runtime itself defines in {@link #body}, such as a split or a prepared step.
     */
    CUSTOM
  }

  /** A new buffer, and how many of its elements came from each rank. */
  @SuppressWarnings("ArrayRecordComponent") // It is handed over, and never compared.
  public record ReceivedBlocks<T>(Buffer<T> data, long[] counts) {}

  private static final Buffer<?>[] NO_BUFFERS = {};

  public Kind kind = Kind.COLLECTIVE;
  public Collective collective = Collective.ALL_REDUCE;
  public @Nullable Buffer<?> in;
  public @Nullable Buffer<?> out;
  public @Nullable BufferList list;
  public boolean onlyReadsList;
  public @Nullable DataType<?> type;
  public @Nullable ReduceOp op;
  public int root;
  public long count;
  public long bits;
  public long @Nullable [] counts;
  public long @Nullable [] receiveCounts;

  // Where the blocks of counts and receiveCounts start. Null if they lie end to end.
  public long @Nullable [] offsets;
  public long @Nullable [] receiveOffsets;

  public byte @Nullable [] bytes;
  public @Nullable ShardStep<?> step;
  public @Nullable Compressor compressor;
  public @Nullable Supplier<R> body;

  // The buffers of a CUSTOM call, which may overlap each other.
  private Buffer<?>[] written = NO_BUFFERS;
  private Buffer<?>[] onlyRead = NO_BUFFERS;

  /** Returns a {@code CUSTOM} operation that uses these buffers. */
  public static <R extends @Nullable Object> Operation<R> custom(
      Supplier<R> body, List<Buffer<?>> written, List<Buffer<?>> onlyRead) {
    Operation<R> operation = new Operation<>();
    operation.kind = Kind.CUSTOM;
    operation.body = body;
    operation.written = written.toArray(NO_BUFFERS);
    operation.onlyRead = onlyRead.toArray(NO_BUFFERS);
    return operation;
  }

  /** Returns how many buffers it has besides {@link #in} and {@link #out}. */
  public int otherBuffers() {
    return list != null ? list.size() : written.length + onlyRead.length;
  }

  public Buffer<?> other(int index) {
    if (list != null) {
      return list.get(index);
    }
    return index < written.length ? written[index] : onlyRead[index - written.length];
  }

  public boolean writesOther(int index) {
    return list != null ? !onlyReadsList : index < written.length;
  }

  /** Sets the arguments that most kinds have, and returns this. */
  public Operation<R> set(
      Kind kind,
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      @Nullable ReduceOp op,
      int root) {
    this.kind = kind;
    this.collective = collective;
    this.in = in;
    this.out = out;
    this.op = op;
    this.root = root;
    return this;
  }

  /** Returns whether the call writes {@link #in} too. */
  public boolean writesInput() {
    return kind == Kind.WITH_LOCATION;
  }

  /** Returns whether a rank writes its output: the root of a broadcast only reads it. */
  public static boolean writesOutput(Collective collective, int root, int rank) {
    return collective != Collective.BROADCAST || root != rank;
  }

  /** Copies the caller's arrays, which the caller may change once a non-blocking call returns. */
  public void copyArrays() {
    counts = counts == null ? null : counts.clone();
    receiveCounts = receiveCounts == null ? null : receiveCounts.clone();
    offsets = offsets == null ? null : offsets.clone();
    receiveOffsets = receiveOffsets == null ? null : receiveOffsets.clone();
    bytes = bytes == null ? null : bytes.clone();
  }

  /** Drops the references to the caller's objects, so that they can be collected. */
  public void clear() {
    in = null;
    out = null;
    list = null;
    onlyReadsList = false;
    op = null;
    counts = null;
    receiveCounts = null;
    offsets = null;
    receiveOffsets = null;
    bytes = null;
    step = null;
    compressor = null;
  }
}
