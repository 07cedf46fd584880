package io.ccl;

import static io.ccl.internal.ByteCollectives.NO_RANK;

import io.ccl.internal.ByteCollectives;
import io.ccl.internal.Engine;
import io.ccl.internal.ObjectLimit;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A communicator's collectives and messages for values of any type, which a codec turns into bytes.
 * Get one from {@link Communicator#objects}; it holds no resources.
 *
 * {@snippet :
 * String names = world.objects(ObjectCodec.strings()).allReduce(name, (a, b) -> a + ", " + b);
 * }
 *
 * <p><b>Values.</b> They are never null, and the caller's are never changed: a call returns, and
 * merges, only decoded copies. So a merge function may change either argument and return it. Lists
 * that are returned are unmodifiable, and in rank order.
 *
 * <p><b>Merging.</b> A merge function must be associative, and need not be commutative: its left
 * argument always stands for lower ranks than its right one. Values are merged along a binomial
 * tree whose shape depends only on the number of ranks, and a rank holds two values at a time
 * besides the caller's.
 *
 * <p><b>Failure.</b> If a codec or a merge function throws or returns null, or a value has more
 * than {@link #maxBytes} bytes, the communicator fails. That rank gets a {@link CclException} whose
 * cause is what was thrown. The others get a {@link PeerFailedException} with its text, and from
 * the same call if that is a collective. A merge function must not call the communicator.
 *
 * @param <T> the type of the values
 */
public final class ObjectCommunicator<T> {
  private static final int DEFAULT_MAX_BYTES = 256 << 20;
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;
  private static final byte[] NOTHING = {};

  private final Communicator communicator;
  private final Engine engine;
  private final Arguments arguments;
  private final ObjectCodec<T> codec;
  private final ObjectLimit limit;

  ObjectCommunicator(Communicator communicator, Engine engine, ObjectCodec<T> codec) {
    this(communicator, engine, Objects.requireNonNull(codec, "codec"), DEFAULT_MAX_BYTES);
  }

  private ObjectCommunicator(
      Communicator communicator, Engine engine, ObjectCodec<T> codec, int maxBytes) {
    this.communicator = communicator;
    this.engine = engine;
    this.arguments = new Arguments(engine);
    this.codec = codec;
    this.limit = new ObjectLimit(maxBytes);
  }

  /**
   * Returns the most bytes that one encoded value may have, a merged one included; 256 MiB by
   * default. A receiver checks a peer's length against it before it allocates.
   */
  public int maxBytes() {
    return limit.maxBytes();
  }

  /** Returns the same calls with another {@link #maxBytes}, from 0 to 2^31 - 9. */
  public ObjectCommunicator<T> withMaxBytes(int maxBytes) {
    if (maxBytes < 0 || maxBytes > LONGEST_ARRAY) {
      throw new IllegalArgumentException(
          "maxBytes is " + maxBytes + ", but must be from 0 to " + LONGEST_ARRAY);
    }
    return new ObjectCommunicator<>(communicator, engine, codec, maxBytes);
  }

  /** Returns the merge of all ranks' values. Every rank decodes it from the same bytes. */
  public T allReduce(T value, BinaryOperator<T> merge) {
    checkReduction(value, merge);
    return run(
        "allReduce",
        NO_RANK,
        steps -> {
          byte[] merged = mergeAlongTree(steps, value, merge, 0).map(this::encode).orElse(null);
          return decode(steps.broadcast(merged, 0));
        });
  }

  /** Returns the merge of all ranks' values on the root, and nothing on the others. */
  public Optional<T> reduce(T value, BinaryOperator<T> merge, int root) {
    checkReduction(value, merge);
    arguments.rank(root, "root");
    return run("reduce", root, steps -> mergeAlongTree(steps, value, merge, root));
  }

  /** Returns to rank i the merge of the values of ranks 0 to i. */
  public T scan(T value, BinaryOperator<T> merge) {
    checkReduction(value, merge);
    return run("scan", NO_RANK, steps -> mergePrefix(steps, value, merge));
  }

  /** Returns the root's value. Other ranks' are ignored. */
  public T broadcast(@Nullable T value, int root) {
    arguments.rank(root, "root");
    T sent = engine.rank() == root ? Objects.requireNonNull(value, "value") : null;
    return run(
        "broadcast",
        root,
        steps -> decode(steps.broadcast(sent == null ? null : encode(sent), root)));
  }

  /** Returns every rank's value. */
  public List<T> allGather(T value) {
    Objects.requireNonNull(value, "value");
    return run("allGather", NO_RANK, steps -> decodeAll(steps.allGather(encode(value))));
  }

  /** Returns every rank's value on the root, and an empty list on the others. */
  public List<T> gather(T value, int root) {
    Objects.requireNonNull(value, "value");
    arguments.rank(root, "root");
    return run("gather", root, steps -> decodeAll(steps.gather(encode(value), root)));
  }

  /** Returns to rank i element i of the root's list. Other ranks' lists are ignored. */
  public T scatter(@Nullable List<? extends T> values, int root) {
    arguments.rank(root, "root");
    List<T> sent = engine.rank() == root ? oneForEachRank(values) : List.of();
    return run("scatter", root, steps -> decode(steps.scatter(encodeAll(sent), root)));
  }

  /** Sends element j of the list to rank j, and returns what each rank sent to this one. */
  public List<T> allToAll(List<? extends T> values) {
    List<T> sent = oneForEachRank(values);
    return run("allToAll", NO_RANK, steps -> decodeAll(steps.allToAll(encodeAll(sent))));
  }

  /**
   * Sends a value's bytes as a message of {@link DataType#INT8}, as {@link
   * Communicator#send(DeviceBuffer, int, long)} does.
   */
  public void send(T value, int destination, long tag) {
    communicator.send(encodeMessage(value, destination), destination, tag);
  }

  /**
   * Receives the oldest value with this tag from a rank, or from {@link Communicator#ANY_SOURCE}.
   */
  public T receive(int source, long tag) {
    ClaimedMessage message = communicator.messages().claim(MessageSelector.of(source, tag));
    byte[] bytes = abortOnFailure(() -> new byte[limit.check(message.count(), message.source())]);
    communicator.messages().receive(DeviceBuffer.wrap(bytes), message.selector());
    return abortOnFailure(() -> decode(bytes));
  }

  /** Sends a value and receives one at once, so that ranks can swap large values. */
  public T sendReceive(T value, int destination, int source, long tag) {
    if (source != Communicator.ANY_SOURCE) {
      arguments.rank(source, "source");
    }
    Request sent = communicator.async().send(encodeMessage(value, destination), destination, tag);
    T received = receive(source, tag);
    sent.await();
    return received;
  }

  private <R> R run(String method, int root, Function<ByteCollectives, R> steps) {
    return engine.runOnBytes("objects." + method, root, limit, steps);
  }

  /**
   * In each round, neighbouring groups of {@code span} ranks merge. One rank holds a group's value:
   * the root if it is in the group, and otherwise the group's first.
   */
  private Optional<T> mergeAlongTree(
      ByteCollectives steps, T value, BinaryOperator<T> merge, int root) {
    int rank = engine.rank();
    T held = copyOf(value);
    for (int span = 1; span < engine.size(); span *= 2) {
      int otherGroup = (rank & -span) ^ span;
      int peer = holder(otherGroup, span, root);
      if (held == null || otherGroup >= engine.size()) {
        steps.sendReceive(NOTHING, NO_RANK, NO_RANK);
      } else if (holder(rank & -(2 * span), 2 * span, root) == rank) {
        T received = decode(steps.sendReceive(NOTHING, NO_RANK, peer));
        held = peer < rank ? apply(merge, received, held) : apply(merge, held, received);
      } else {
        steps.sendReceive(encode(held), peer, NO_RANK);
        held = null;
      }
    }
    return Optional.ofNullable(held);
  }

  private static int holder(int first, int span, int root) {
    return root >= first && root < first + span ? root : first;
  }

  /** Recursive doubling: after each round, a rank holds the merge of twice as many ranks. */
  private T mergePrefix(ByteCollectives steps, T value, BinaryOperator<T> merge) {
    int rank = engine.rank();
    T held = copyOf(value);
    for (int distance = 1; distance < engine.size(); distance *= 2) {
      boolean sends = rank + distance < engine.size();
      boolean receives = rank >= distance;
      byte[] received =
          steps.sendReceive(
              sends ? encode(held) : NOTHING,
              sends ? rank + distance : NO_RANK,
              receives ? rank - distance : NO_RANK);
      held = receives ? apply(merge, decode(received), held) : held;
    }
    return held;
  }

  private T apply(BinaryOperator<T> merge, T left, T right) {
    return Objects.requireNonNull(merge.apply(left, right), "the merge function returned null");
  }

  /** The bytes are cloned because a codec may return the value's own array, and then wrap it. */
  private T copyOf(T value) {
    return decode(encode(value).clone());
  }

  private byte[] encode(T value) {
    byte[] bytes = Objects.requireNonNull(codec.encode(value), "the codec's encode returned null");
    limit.check(bytes.length, engine.rank());
    return bytes;
  }

  private T decode(byte[] bytes) {
    return Objects.requireNonNull(codec.decode(bytes), "the codec's decode returned null");
  }

  private List<byte[]> encodeAll(List<T> values) {
    // A codec may reuse its array for the next value.
    return values.stream().map(value -> encode(value).clone()).toList();
  }

  private List<T> decodeAll(List<byte[]> blocks) {
    return blocks.stream().map(this::decode).toList();
  }

  private DeviceBuffer<Byte> encodeMessage(T value, int destination) {
    Objects.requireNonNull(value, "value");
    arguments.rank(destination, "destination");
    return DeviceBuffer.wrap(abortOnFailure(() -> encode(value)));
  }

  /** Tells the other ranks of a failure outside a call, since they may be waiting for this one. */
  private <R> R abortOnFailure(Supplier<R> work) {
    try {
      return work.get();
    } catch (Throwable e) {
      String reason = "a message of an object failed: " + e;
      communicator.abort(reason);
      if (e instanceof Error error) {
        throw error;
      }
      throw new CclException(reason, e);
    }
  }

  private void checkReduction(T value, BinaryOperator<T> merge) {
    Objects.requireNonNull(value, "value");
    Objects.requireNonNull(merge, "merge");
  }

  private List<T> oneForEachRank(@Nullable List<? extends T> values) {
    List<T> copy = List.copyOf(Objects.requireNonNull(values, "values"));
    if (copy.size() != engine.size()) {
      throw new IllegalArgumentException(
          "values has %d elements, but needs one for each of the %d ranks"
              .formatted(copy.size(), engine.size()));
    }
    return copy;
  }
}
