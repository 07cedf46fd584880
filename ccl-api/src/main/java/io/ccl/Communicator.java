package io.ccl;

import io.ccl.internal.ArrayViews;
import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Explained;
import io.ccl.internal.Messages;
import io.ccl.internal.Operation;
import io.ccl.internal.Shards;
import io.ccl.internal.Transfer.Fit;
import io.ccl.spi.Collective;
import io.ccl.spi.OrderedMessages;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on a group of ranks. All ranks make the same collective calls in the same
 * order, with the same type, count, operator and root.
 *
 * <p><b>Results.</b> A blocking call's result is usable on return. It has the same bits on all
 * ranks, and on every rerun with the same settings and world. Inputs are never written. A call is
 * in place when its buffers coincide as its description says; any other overlap is refused. Ranks
 * may mix allocated and wrapped buffers.
 *
 * <p><b>Failure.</b> Bad arguments get the JDK's usual exceptions before anything is sent, and
 * leave the communicator usable. Ranks that disagree get a {@link MismatchException}; a rank that
 * only sends may learn of it at its next call or at {@link #close}. Every wait has a deadline.
 * After a {@link CclException} from a call that communicates, the communicator stays failed and has
 * stopped touching the caller's buffers, and the outputs of unfinished calls are undefined.
 *
 * <p><b>Threads.</b> Calls run in the order made, from one thread at a time. {@link #allocate},
 * {@link #abort} and {@link #close} may come from any thread. An interrupt during a wait aborts.
 * Different communicators work concurrently. {@link Messaging#allowConcurrentCalls} lets several
 * threads send and receive at once.
 */
public final class Communicator implements AutoCloseable {
  /** As the source of a receive, matches any rank. */
  public static final int ANY_SOURCE = Engine.ANY_SOURCE;

  /** As the colour of a {@link #split}, keeps this rank out of all new communicators. */
  public static final int NO_COLOR = -1;

  private final Engine engine;
  private final Arguments arguments;
  private final CompositeOperations composites;
  private final Messages messages;
  private final Transfers transfers;
  private final AsyncCommunicator async;
  private final Messaging messaging;
  private final ArrayViews arrays = new ArrayViews();
  final DependentCommunicators dependents = new DependentCommunicators();

  // Made on first use, and passed on to a successor.
  private @Nullable Monitor monitor;
  private @Nullable Replicas replicas;
  private @Nullable Membership membership;

  Communicator(Engine engine) {
    this.engine = engine;
    this.arguments = new Arguments(engine);
    this.composites = new CompositeOperations(engine, arguments, true);
    this.messages = engine.messages();
    this.transfers = new Transfers(messages, arguments, true);
    this.async = new AsyncCommunicator(engine, arguments);
    this.messaging = new Messaging(messages, arguments, engine.size());
  }

  /** Returns this rank's number, from 0. */
  public int rank() {
    return engine.rank();
  }

  /** Returns the number of ranks. */
  public int size() {
    return engine.size();
  }

  /** Returns the name of the backend that holds allocated buffers. */
  public String backend() {
    return engine.backend();
  }

  /**
   * Returns a zeroed buffer in the backend's best memory: shared between ranks on a CPU, and on the
   * card on a GPU. It needs no peer, and serves all communicators that descend from the same join.
   *
   * @throws CclException if there is no room; the communicator stays usable
   */
  public <T> DeviceBuffer<T> allocate(DataType<T> type, long count) {
    if (count < 0 || count > Long.MAX_VALUE / 16) {
      throw new IllegalArgumentException("count is " + count + ", but must be from 0 to 2^59 - 1");
    }
    return engine.allocate(Objects.requireNonNull(type, "type"), count);
  }

  /** Reduces element by element over all ranks, in place. */
  public <T> void allReduce(DeviceBuffer<T> data, ReduceOp op) {
    reduction(Collective.ALL_REDUCE, data, data, op, 0);
  }

  /** Reduces {@code in} element by element over all ranks, into {@code out} on each. */
  public <T> void allReduce(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.ALL_REDUCE, in, out, op, 0);
  }

  /** Reduces an array element by element over all ranks, in place. */
  public void allReduce(float[] data, ReduceOp op) {
    allReduce(arrays.<float[], Float>of(data, DeviceBuffer::wrap), op);
  }

  /** Reduces an array element by element over all ranks, in place. */
  public void allReduce(double[] data, ReduceOp op) {
    allReduce(arrays.<double[], Double>of(data, DeviceBuffer::wrap), op);
  }

  /** Reduces an array element by element over all ranks, in place. */
  public void allReduce(int[] data, ReduceOp op) {
    allReduce(arrays.<int[], Integer>of(data, DeviceBuffer::wrap), op);
  }

  /** Reduces an array element by element over all ranks, in place. */
  public void allReduce(long[] data, ReduceOp op) {
    allReduce(arrays.<long[], Long>of(data, DeviceBuffer::wrap), op);
  }

  /** Returns the reduction of one value from each rank. */
  public int allReduce(int value, ReduceOp op) {
    return (int) scalar(DataType.INT32, value, op);
  }

  /** Returns the reduction of one value from each rank. */
  public long allReduce(long value, ReduceOp op) {
    return scalar(DataType.INT64, value, op);
  }

  /** Returns the reduction of one value from each rank. */
  public float allReduce(float value, ReduceOp op) {
    return Float.intBitsToFloat((int) scalar(DataType.FLOAT32, Float.floatToRawIntBits(value), op));
  }

  /** Returns the reduction of one value from each rank. */
  public double allReduce(double value, ReduceOp op) {
    return Double.longBitsToDouble(scalar(DataType.FLOAT64, Double.doubleToRawLongBits(value), op));
  }

  /**
   * Reduces {@code values} in place with MIN or MAX, and replaces each location by the one that
   * came with the winning value. A location is any number, such as a rank or a global index. The
   * lowest wins among equal values, and among NaNs; -0.0 and 0.0 are not equal.
   */
  public <T> void allReduceWithLocation(
      DeviceBuffer<T> values, DeviceBuffer<Long> locations, ReduceOp op) {
    run(composites.withLocation(values, locations, op));
  }

  /**
   * Reduces each buffer in place, packing small ones together through bounded staging. All ranks
   * list the same lengths, and no two buffers overlap.
   */
  public <T> void allReduceBucketed(List<DeviceBuffer<T>> buffers, ReduceOp op) {
    run(composites.bucketed(buffers, op));
  }

  /** Reduces in place by a reduce-scatter into {@link #shardCounts} and then an all-gather. */
  public <T> void allReduceSharded(DeviceBuffer<T> data, ReduceOp op) {
    run(composites.sharded(data, op, null));
  }

  /** As {@link #allReduceSharded(DeviceBuffer, ReduceOp)}, with a step between the two phases. */
  public <T> void allReduceSharded(DeviceBuffer<T> data, ReduceOp op, ShardStep<T> step) {
    run(composites.sharded(data, op, Objects.requireNonNull(step, "step")));
  }

  /**
   * Returns the length of each rank's shard of {@code count} elements. Shards lie in rank order,
   * and the first {@code count % size()} are longer by one. It needs no peer.
   */
  public long[] shardCounts(long count) {
    if (count < 0) {
      throw new IllegalArgumentException("count is " + count + ", but must not be negative");
    }
    long[] counts = new long[size()];
    Arrays.setAll(counts, rank -> Shards.count(count, rank, counts.length));
    return counts;
  }

  /**
   * Adds the data to the residual, sends what the compressor picks of that, keeps the rest in the
   * residual, and replaces the data by the SUM or AVG, in rank order, of what all ranks sent. It
   * takes floating-point types, and means the same in a world of one. A NaN or an infinity always
   * reaches the result, and leaves its element of the residual as it was.
   *
   * @param residual this rank's own buffer, as long as the data, zero at first and kept between
   *     calls; it is all the state there is
   */
  public <T> void allReduceCompressed(
      DeviceBuffer<T> data, ReduceOp op, Compressor compressor, DeviceBuffer<T> residual) {
    run(composites.compressed(data, op, compressor, residual));
  }

  /**
   * As {@link #reduceScatter(DeviceBuffer, DeviceBuffer, ReduceOp)}, with the error feedback, the
   * operators and the types of {@link #allReduceCompressed}. A rank does not compress its own
   * block.
   *
   * @param residual this rank's own buffer, as long as {@code in}, zero at first and kept between
   *     calls
   */
  public <T> void reduceScatterCompressed(
      DeviceBuffer<T> in,
      DeviceBuffer<T> out,
      ReduceOp op,
      Compressor compressor,
      DeviceBuffer<T> residual) {
    run(composites.reduceScatterCompressed(in, out, op, compressor, residual));
  }

  /**
   * As {@link #allGather(DeviceBuffer, DeviceBuffer)}, for floating-point types. Each block arrives
   * as the compressor rounds it, on its own rank too, so all ranks get the same bits. There is no
   * error feedback: this is for values, such as weights, of which the sender keeps an exact copy.
   */
  public <T> void allGatherCompressed(
      DeviceBuffer<T> in, DeviceBuffer<T> out, Compressor compressor) {
    run(composites.allGatherCompressed(in, out, compressor));
  }

  /** Copies the root's data to all ranks. */
  public <T> void broadcast(DeviceBuffer<T> data, int root) {
    movement(Collective.BROADCAST, data, data, root);
  }

  /** Copies the root's array over those of the same length on all ranks. */
  public void broadcast(float[] data, int root) {
    broadcast(arrays.<float[], Float>of(data, DeviceBuffer::wrap), root);
  }

  /** Copies the root's array over those of the same length on all ranks. */
  public void broadcast(double[] data, int root) {
    broadcast(arrays.<double[], Double>of(data, DeviceBuffer::wrap), root);
  }

  /** Copies the root's array over those of the same length on all ranks. */
  public void broadcast(int[] data, int root) {
    broadcast(arrays.<int[], Integer>of(data, DeviceBuffer::wrap), root);
  }

  /** Copies the root's array over those of the same length on all ranks. */
  public void broadcast(long[] data, int root) {
    broadcast(arrays.<long[], Long>of(data, DeviceBuffer::wrap), root);
  }

  /** Copies the root's array over those of the same length on all ranks. */
  public void broadcast(byte[] data, int root) {
    broadcast(arrays.<byte[], Byte>of(data, DeviceBuffer::wrap), root);
  }

  /**
   * Copies each of the root's buffers to all ranks, packing small ones together as {@link
   * #allReduceBucketed} does. All ranks list the same lengths, and no two buffers overlap.
   */
  public <T> void broadcastBucketed(List<DeviceBuffer<T>> buffers, int root) {
    run(composites.broadcastBucketed(buffers, root));
  }

  /** Returns a copy of the root's bytes, whose length only it knows. Other ranks' are ignored. */
  public byte[] broadcastBytes(byte @Nullable [] data, int root) {
    return engine.run(composites.broadcastBytes(data, root));
  }

  /** Reduces over all ranks into the root's data. On other ranks the data is unchanged. */
  public <T> void reduce(DeviceBuffer<T> data, ReduceOp op, int root) {
    reduction(Collective.REDUCE, data, data, op, root);
  }

  /** Reduces over all ranks into the root's {@code out}, which other ranks ignore. */
  public <T> void reduce(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, ReduceOp op, int root) {
    reduction(Collective.REDUCE, in, out, op, root);
  }

  /**
   * Puts rank i's {@code in} into block i of every rank's {@code out}. In place, {@code in} is this
   * rank's block of {@code out}.
   */
  public <T> void allGather(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    movement(Collective.ALL_GATHER, in, out, 0);
  }

  /**
   * As {@link #allGather(DeviceBuffer, DeviceBuffer)}, where block i has {@code counts[i]}
   * elements. In all calls with counts and no offsets, the blocks lie end to end and fill their
   * buffer.
   */
  public <T> void allGather(DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts) {
    run(composites.withCounts(Collective.ALL_GATHER, in, out, counts, 0));
  }

  /**
   * As the form with counts, where block i starts at element {@code offsets[i]} of {@code out}. In
   * all calls with offsets, the blocks may lie in any order and with gaps, which are left as they
   * are. Blocks that are written must not overlap. Offsets concern this rank alone: other ranks may
   * pass different ones, or use the form with counts.
   */
  public <T> void allGather(
      DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts, long[] offsets) {
    run(composites.withOffsets(Collective.ALL_GATHER, in, out, counts, offsets, 0));
  }

  /**
   * Returns every rank's {@code in}, of whatever length, in a buffer that is allocated for them.
   */
  public <T> Blocks<T> allGatherVariable(DeviceBuffer<T> in) {
    return new Blocks<>(engine.run(composites.gatherVariable(Collective.ALL_GATHER, in, 0)));
  }

  /** Returns a copy of every rank's bytes, of whatever length, in rank order. */
  public List<byte[]> allGatherBytes(byte[] data) {
    return engine.run(composites.allGatherBytes(data));
  }

  /**
   * Reduces block i of all ranks' {@code in} into rank i's {@code out}. In place, {@code out} is
   * this rank's block of {@code in}, and the other blocks are unchanged.
   */
  public <T> void reduceScatter(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.REDUCE_SCATTER, in, out, op, 0);
  }

  /** As the form without counts, where block i has {@code counts[i]} elements. */
  public <T> void reduceScatter(
      DeviceBuffer<T> in, DeviceBuffer<T> out, long[] counts, ReduceOp op) {
    run(composites.reduceScatter(in, out, counts, op));
  }

  /**
   * Puts block j of rank i's {@code in} into block i of rank j's {@code out}. In place, the two are
   * the same.
   */
  public <T> void allToAll(DeviceBuffer<T> in, DeviceBuffer<T> out) {
    movement(Collective.ALL_TO_ALL, in, out, 0);
  }

  /**
   * Sends the next {@code sendCounts[j]} elements of {@code in} to rank j, and receives the next
   * {@code receiveCounts[j]} of {@code out} from it. The buffers must not overlap.
   */
  public <T> void allToAll(
      DeviceBuffer<T> in, long[] sendCounts, DeviceBuffer<T> out, long[] receiveCounts) {
    run(composites.allToAll(in, sendCounts, out, receiveCounts));
  }

  /**
   * As the form with counts, where the block for rank j starts at element {@code sendOffsets[j]} of
   * {@code in}, and the block from it at {@code receiveOffsets[j]} of {@code out}.
   */
  public <T> void allToAll(
      DeviceBuffer<T> in,
      long[] sendCounts,
      long[] sendOffsets,
      DeviceBuffer<T> out,
      long[] receiveCounts,
      long[] receiveOffsets) {
    run(composites.allToAll(in, sendCounts, sendOffsets, out, receiveCounts, receiveOffsets));
  }

  /**
   * Sends the next {@code sendCounts[j]} elements to rank j, and returns what the ranks sent here.
   */
  public <T> Blocks<T> allToAllVariable(DeviceBuffer<T> in, long[] sendCounts) {
    return new Blocks<>(engine.run(composites.allToAllVariable(in, sendCounts)));
  }

  /**
   * Puts rank i's {@code in} into block i of the root's {@code out}, which other ranks ignore. In
   * place, the root's {@code in} is its block of {@code out}.
   */
  public <T> void gather(DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, int root) {
    movement(Collective.GATHER, in, out, root);
  }

  /** As the form without counts, where block i has the root's {@code counts[i]} elements. */
  public <T> void gather(
      DeviceBuffer<T> in, @Nullable DeviceBuffer<T> out, long @Nullable [] counts, int root) {
    run(composites.withCounts(Collective.GATHER, in, out, counts, root));
  }

  /** As the form with counts, where block i starts at the root's {@code offsets[i]}. */
  public <T> void gather(
      DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      int root) {
    run(composites.withOffsets(Collective.GATHER, in, out, counts, offsets, root));
  }

  /** Gives the root every rank's {@code in}, of whatever length, and other ranks empty blocks. */
  public <T> Blocks<T> gatherVariable(DeviceBuffer<T> in, int root) {
    return new Blocks<>(engine.run(composites.gatherVariable(Collective.GATHER, in, root)));
  }

  /**
   * Puts block i of the root's {@code in}, which other ranks ignore, into rank i's {@code out}. In
   * place, the root's {@code out} is its block of {@code in}.
   */
  public <T> void scatter(@Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, int root) {
    movement(Collective.SCATTER, in, out, root);
  }

  /** As the form without counts, where block i has the root's {@code counts[i]} elements. */
  public <T> void scatter(
      @Nullable DeviceBuffer<T> in, DeviceBuffer<T> out, long @Nullable [] counts, int root) {
    run(composites.withCounts(Collective.SCATTER, in, out, counts, root));
  }

  /** As the form with counts, where block i starts at the root's {@code offsets[i]}. */
  public <T> void scatter(
      @Nullable DeviceBuffer<T> in,
      DeviceBuffer<T> out,
      long @Nullable [] counts,
      long @Nullable [] offsets,
      int root) {
    run(composites.withOffsets(Collective.SCATTER, in, out, counts, offsets, root));
  }

  /**
   * Gives rank i the next {@code counts[i]} elements of the root's {@code in}, as the result's
   * {@code block(root)}, which is all of its data. Other ranks' {@code in} and {@code counts} are
   * ignored.
   */
  public <T> Blocks<T> scatterVariable(
      DataType<T> type, @Nullable DeviceBuffer<T> in, long @Nullable [] counts, int root) {
    return new Blocks<>(engine.run(composites.scatterVariable(type, in, counts, root)));
  }

  /** Gives rank i the reduction over ranks 0 to i, in place. */
  public <T> void scan(DeviceBuffer<T> data, ReduceOp op) {
    reduction(Collective.SCAN, data, data, op, 0);
  }

  /** Gives rank i, in {@code out}, the reduction of {@code in} over ranks 0 to i. */
  public <T> void scan(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.SCAN, in, out, op, 0);
  }

  /**
   * Gives rank i the reduction over ranks 0 to i - 1, in place. Rank 0 gets the operator's
   * identity, which for floating-point MIN and MAX is an infinity. With an operator from {@link
   * ReduceOp#ofRecords}, which has no identity, rank 0 gets its own input.
   */
  public <T> void exclusiveScan(DeviceBuffer<T> data, ReduceOp op) {
    reduction(Collective.EXCLUSIVE_SCAN, data, data, op, 0);
  }

  /** As {@link #exclusiveScan(DeviceBuffer, ReduceOp)}, from {@code in} into {@code out}. */
  public <T> void exclusiveScan(DeviceBuffer<T> in, DeviceBuffer<T> out, ReduceOp op) {
    reduction(Collective.EXCLUSIVE_SCAN, in, out, op, 0);
  }

  /** Returns once all ranks have called it. */
  public void barrier() {
    engine.collective(Collective.BARRIER, null, null, 0, null, 0);
  }

  /**
   * Sends a message, and returns when the data may be overwritten: a short one is buffered, but a
   * long one waits for its receive. Messages of one sender and tag arrive in order. The destination
   * may be this rank.
   */
  public <T> void send(DeviceBuffer<T> data, int destination, long tag) {
    arguments.rank(destination, "destination");
    if (!messages.trySend(Buffer.of(data, "data"), destination, tag)) {
      transfers.runSend(transfers.send(data, destination, tag));
    }
  }

  /** Sends buffers, end to end, as one message. The receiver may divide it differently. */
  public <T> void send(List<DeviceBuffer<T>> parts, int destination, long tag) {
    transfers.runSend(transfers.send(parts, destination, tag));
  }

  /**
   * Receives the oldest message with this tag from a rank, or from {@link #ANY_SOURCE}.
   *
   * @throws MismatchException if the message has another type or length
   */
  public <T> Received receive(DeviceBuffer<T> data, int source, long tag) {
    return runReceive(data, Fit.EXACT, source, tag);
  }

  /** Receives one message that fills these buffers, end to end. */
  public <T> Received receive(List<DeviceBuffer<T>> parts, int source, long tag) {
    return transfers.runReceive(transfers.receive(parts, source, tag));
  }

  /** Receives a message of any length into a buffer that is allocated for it. */
  public <T> Message<T> receiveVariable(DataType<T> type, int source, long tag) {
    return transfers.runVariable(transfers.receiveVariable(type, source, tag));
  }

  /**
   * Receives a message that may be shorter than the buffer, whose rest is unchanged. The result
   * gives the length.
   */
  public <T> Received receiveUpTo(DeviceBuffer<T> room, int source, long tag) {
    return runReceive(room, Fit.UP_TO, source, tag);
  }

  /**
   * Sends {@code in} and receives {@code out} at once, so that ranks can swap long messages without
   * deadlock. The message must have the length of {@code out}, and the buffers must not overlap.
   */
  public Received sendReceive(
      DeviceBuffer<?> in, int destination, DeviceBuffer<?> out, int source, long tag) {
    return transfers.runReceive(transfers.sendReceive(in, destination, out, source, tag));
  }

  /**
   * Makes a communicator of the ranks that pass the same colour, ordered by key and then by their
   * rank here. All ranks call it. The child can do all that its parent can, fails separately unless
   * a rank dies, and is closed separately.
   *
   * @param color 0 or more; to stay out, use {@link #splitOrStayOut}
   */
  public Communicator split(int color, int key) {
    if (color < 0) {
      throw new IllegalArgumentException(
          "color is " + color + ", but must be 0 or more; splitOrStayOut takes NO_COLOR");
    }
    return splitOrStayOut(color, key).orElseThrow();
  }

  /** As {@link #split}, which other ranks may call instead, but {@link #NO_COLOR} gives nothing. */
  public Optional<Communicator> splitOrStayOut(int color, int key) {
    if (color < NO_COLOR) {
      throw new IllegalArgumentException(
          "color is " + color + ", but must be 0 or more, or NO_COLOR");
    }
    return Optional.ofNullable(engine.members().split(color, key, "split")).map(Communicator::new);
  }

  /**
   * Makes a communicator of some ranks, numbered in the order of the list. Those ranks alone call
   * it, with equal lists, while the others go on with their work. The child is like one from {@link
   * #split}. If a listed rank does not call it in time, this communicator fails.
   *
   * @throws IllegalArgumentException if the list repeats a rank, or lacks this one
   */
  public Communicator subgroup(List<Integer> ranks) {
    return new Communicator(engine.members().subgroup(arguments.members(ranks)));
  }

  /** Makes a communicator of the same ranks whose traffic is separate. All ranks call it. */
  public Communicator duplicate() {
    return duplicateFor("duplicate");
  }

  /** As {@link #duplicate}, but errors and traces name the call by {@code method}. */
  Communicator duplicateFor(String method) {
    return new Communicator(Objects.requireNonNull(engine.members().split(0, rank(), method)));
  }

  Engine engine() {
    return engine;
  }

  /**
   * Makes a communicator of the ranks that are still there, in their present order. All survivors
   * call it, usually after a failure, and all get the same membership. This communicator is failed
   * afterwards and still needs closing; its buffers serve the new one.
   *
   * @throws CclException if this rank is cut off from the others, so that a partition never yields
   *     two worlds
   */
  public Communicator shrink() {
    return successor(engine.members().shrink());
  }

  /**
   * Drops the ranks that are lost or have left, admits the processes that wait to join, and returns
   * their communicator once it has at least {@code minSize} ranks. All ranks call it, whether this
   * communicator is healthy or has failed. Survivors keep their order, and newcomers follow. A
   * newcomer's {@link Ccl#join} returns this same communicator, whose {@link Membership#change}
   * says what changed.
   *
   * <p>This communicator is failed afterwards, with any message that was pending, and still needs
   * closing. Its buffers, name, timeout and monitor serve the new one. Only the world from {@link
   * Ccl#join} and its successors admit newcomers, and only in a job with a token and a rendezvous.
   *
   * @param minSize 1 or more; if ranks pass different sizes, the greatest counts
   * @throws CclTimeoutException if too few ranks came within the timeout. The survivors may then
   *     call it again, as they may after a {@link MismatchException}
   * @throws CclException if there are too few and none can join; or if this rank is cut off from
   *     the others, so that a partition never yields two worlds
   */
  public Communicator reconfigure(int minSize) {
    if (minSize < 1) {
      throw new IllegalArgumentException("minSize is " + minSize + ", but must be 1 or more");
    }
    return successor(engine.members().reconfigure(minSize));
  }

  private synchronized Communicator successor(Engine nextEngine) {
    Communicator next = new Communicator(nextEngine);
    next.replicas = replicas;
    next.monitor = monitor;
    if (monitor != null) {
      monitor.watch(nextEngine, next.membership().change().orElseThrow());
    }
    return next;
  }

  /** Returns the calls that say when to {@link #reconfigure}, and what came of it. */
  public synchronized Membership membership() {
    if (membership == null) {
      membership = new Membership(engine);
    }
    return membership;
  }

  /**
   * Gives every rank the state of those that have the highest step, and returns that step. If those
   * differ among themselves, the commonest state counts, and of equally common ones the lowest
   * rank's. Ranks compare hashes of 1 MiB chunks, and send only the chunks that differ. All ranks
   * call it, with buffers of the same types and lengths, of which no two overlap.
   *
   * <p>If it fails, a rank's buffers may be partly overwritten. That rank then counts as having no
   * state, whatever step it passes, until this call succeeds on a successor of this communicator.
   *
   * @param step the version of this rank's state; a newcomer passes one below all real ones, as -1
   * @throws MismatchException if the ranks' lists differ; the communicator stays usable
   */
  public long synchronizeState(long step, List<? extends DeviceBuffer<?>> buffers) {
    return replicas().synchronize(this, step, List.copyOf(buffers));
  }

  /**
   * Checks, by hash, that these buffers have the same bits on all ranks. All ranks call it.
   *
   * @throws MismatchException on all ranks if they do not, which names the buffers and the ranks
   *     that differ; the communicator stays usable
   */
  public void checkReplicas(List<? extends DeviceBuffer<?>> buffers) {
    replicas().check(this, List.copyOf(buffers));
  }

  private synchronized Replicas replicas() {
    if (replicas == null) {
      replicas = new Replicas();
    }
    return replicas;
  }

  /**
   * Names this communicator in this rank's errors and warnings, and in {@code ccl status}.
   *
   * @throws IllegalArgumentException unless the name has 1 to 64 characters, none of them a control
   *     character
   */
  public void setName(String name) {
    if (!name.matches("\\P{Cc}{1,64}")) {
      throw new IllegalArgumentException(
          "a name takes 1 to 64 characters, and no control character");
    }
    engine.setName(name);
  }

  /**
   * Sets how long this rank's calls on this communicator may wait, in place of the job's timeout.
   * It needs no peer. Children start with the job's timeout.
   */
  public void setTimeout(Duration timeout) {
    if (!timeout.isPositive()) {
      throw new IllegalArgumentException(
          "the timeout is " + timeout + ", but must be positive; removeTimeout gives none");
    }
    engine.setTimeout(timeout);
  }

  /**
   * Lets this rank's calls on this communicator wait for as long as it takes, with no warning, as
   * when they wait for a service's next request. A lost rank and a mismatch still end them.
   */
  public void removeTimeout() {
    engine.setTimeout(ChronoUnit.FOREVER.getDuration());
  }

  /** Returns the running totals and the listeners. Any thread may call it. */
  public synchronized Monitor monitor() {
    if (monitor == null) {
      monitor = new Monitor(engine);
      monitor.watch(engine, null);
    }
    return monitor;
  }

  Duration timeout() {
    return engine.timeout();
  }

  String threadName(String name) {
    return engine.settings().threadName(name);
  }

  /**
   * Prepares several calls to be run many times as one step. All ranks call it, and record the same
   * collectives in the same order. Each recorded send has a receive of the same tag, type and
   * length in its destination's step. No data of the caller's moves until the step is run.
   *
   * @param calls records the step's calls; it runs once, on this thread, and gets an {@link
   *     IllegalStateException} if it makes a collective or blocking call on this communicator
   *     itself
   * @throws IllegalArgumentException if a buffer that a message writes overlaps any other of the
   *     step, or one that a message reads overlaps one that the step writes
   * @throws MismatchException if the ranks' collectives differ, or their messages do not pair up
   */
  public PreparedCalls prepare(Consumer<? super CallRecorder> calls) {
    Objects.requireNonNull(calls, "calls");
    CallRecorder recorder = new CallRecorder(engine, arguments);
    try {
      engine.runWithoutCalls(() -> calls.accept(recorder));
    } finally {
      recorder.finish();
    }
    return new PreparedCalls(this, engine, recorder);
  }

  /** Returns the non-blocking forms of these calls. */
  public AsyncCommunicator async() {
    return async;
  }

  /** Returns the further point-to-point calls: any tag, probes and synchronous sends. */
  public Messaging messages() {
    return messaging;
  }

  /** Returns the collectives and messages for values that this codec turns into bytes. */
  public <T> ObjectCommunicator<T> objects(ObjectCodec<T> codec) {
    return new ObjectCommunicator<>(this, engine, codec);
  }

  /**
   * Returns long collectives that report their progress, and a broadcast that can resume.
   *
   * @param chunkBytes the bytes between two reports, rounded down to whole elements, but at least
   *     one
   */
  public ChunkedCalls chunked(long chunkBytes, ChunkedCalls.ProgressListener listener) {
    return new ChunkedCalls(this, arguments, chunkBytes, listener);
  }

  /**
   * Says which algorithm a collective would use, why, and how long it might take. It needs no peer.
   * Rank 0 is taken as the root, and the time that this takes grows with the square of the ranks.
   *
   * @param count the elements in one rank's block; a barrier ignores it and the type
   * @param op the operator of a collective that reduces, and otherwise null
   */
  public CollectivePlan explain(
      Collective collective, DataType<?> type, long count, @Nullable ReduceOp op) {
    Arguments.checkQuery(collective, type, count, op);
    Explained found = engine.explain(collective, type, count, op);
    return new CollectivePlan(found.algorithm(), found.reason(), found.micros());
  }

  /** Returns what the last blocking call did. {@link Request#stats} serves non-blocking ones. */
  public CollectiveStats lastStats() {
    return new CollectiveStats(engine.counters());
  }

  /** Returns an interface that only some backends have, such as CUDA interop. */
  public <E> Optional<E> extension(Class<E> type) {
    return type == OrderedMessages.class
        ? Optional.of(type.cast(new OrderedMessageCalls(engine, arguments)))
        : engine.extension(type);
  }

  /**
   * Writes this rank's recent calls to a file in a directory, for {@code ccl trace}. It needs no
   * peer, and works from any thread and after a failure.
   *
   * @return the file
   * @throws CclException if it cannot be written; the communicator is unaffected
   */
  public Path dumpTrace(Path directory) {
    return engine.dumpTrace(directory);
  }

  /** As {@link #abort(String)}, with no reason. */
  public void abort() {
    abort("no reason given");
  }

  /**
   * Fails the communicator on all ranks, which are told the reason. Calls in progress throw, a
   * {@link #shrink} too. Each {@link GradientReducer} that was built on it fails with it.
   */
  public void abort(String reason) {
    engine.abort(Objects.requireNonNull(reason, "reason"));
    dependents.abort(reason);
  }

  /**
   * Leaves the group and releases its resources. It finishes non-blocking collectives and sends,
   * fails receives that nothing has matched, and waits until what this rank sent is safe. If
   * another thread is in a call, it aborts instead. A second call does nothing.
   *
   * @throws MismatchException if ranks disagreed and no call has reported it
   * @throws CclTimeoutException if a wait ran out and no call has reported it; a peer's death alone
   *     does not make it throw
   * @throws PeerFailedException if a rank left without making a call in which this one only sent
   * @throws IllegalStateException if it is called from a {@link ShardStep}
   */
  @Override
  public void close() {
    engine.close();
  }

  @Override
  public String toString() {
    return "Communicator[rank " + rank() + " of " + size() + ", " + backend() + "]";
  }

  private Received runReceive(DeviceBuffer<?> room, Fit fit, int source, long tag) {
    long count =
        source >= 0 && source < size()
            ? messages.tryReceive(Buffer.of(room, "data"), fit == Fit.EXACT, source, tag)
            : Messages.DECLINED;
    return count != Messages.DECLINED
        ? new Received(source, tag, room.type(), count)
        : transfers.runReceive(transfers.receive(room, fit, source, tag));
  }

  private long scalar(DataType<?> type, long bits, ReduceOp op) {
    Operation<?> operation = composites.scalar(type, bits, op);
    try {
      engine.run(operation);
      return operation.bits;
    } finally {
      composites.recycle(operation);
    }
  }

  private void run(Operation<?> operation) {
    try {
      engine.run(operation);
    } finally {
      composites.recycle(operation);
    }
  }

  private <T> void reduction(
      Collective collective,
      DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      ReduceOp op,
      int root) {
    arguments.operator(collective, op, Buffer.of(in, "in"));
    checked(collective, in, out, op, root);
  }

  private <T> void movement(
      Collective collective,
      @Nullable DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      int root) {
    checked(collective, in, out, null, root);
  }

  private <T> void checked(
      Collective collective,
      @Nullable DeviceBuffer<T> in,
      @Nullable DeviceBuffer<T> out,
      @Nullable ReduceOp op,
      int root) {
    Buffer<T> input = arguments.input(collective, in, root);
    Buffer<T> output = arguments.output(collective, out, root);
    engine.collective(
        collective, input, output, arguments.blockCount(collective, input, output), op, root);
  }
}
