package io.ccl;

import io.ccl.internal.TwoPhaseCompressor;
import io.ccl.internal.compression.BlockScaled;
import io.ccl.internal.compression.RandomK;
import io.ccl.internal.compression.Rounding;
import io.ccl.internal.compression.TopK;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Decides what {@link Communicator#allReduceCompressed} and the other compressed calls send.
 *
 * <p>The call adds the input to the residual, and gives these values to a {@link Codec} in blocks.
 * The difference between those values and what the codec's payload decodes to becomes the new
 * residual, so a compressor needs no error feedback of its own. A codec never sees a NaN or an
 * infinity: ccl sends those separately, and gives the codec zero in their place.
 *
 * <p>A compressor is immutable, and may be shared between ranks and threads. Only ccl implements
 * {@link Values}, {@link Block} and {@link Sum}, and later releases may add methods to those.
 */
public interface Compressor {
  /** The elements in every block but the last, so that an index within a block fits 16 bits. */
  int BLOCK_ELEMENTS = 1 << 16;

  /** Sends every value in the data's own type. */
  static Compressor none() {
    return Rounding.NONE;
  }

  /**
   * Sends the k = ceil(ratio x count) values of the greatest magnitude, but never a zero. Ties go
   * to the lowest index. It selects in linear time over the whole buffer.
   *
   * @throws IllegalArgumentException unless 0 &lt; ratio &le; 1
   */
  static Compressor topK(double ratio) {
    return new TopK(ratio);
  }

  /**
   * Sends k = ceil(ratio x count) of the values that are not zero, drawn uniformly and not scaled.
   * The draw depends on the seed and the values alone, so that a run that is restarted from a saved
   * residual draws the same values again. Ranks need not agree on the seed.
   *
   * @throws IllegalArgumentException unless 0 &lt; ratio &le; 1
   */
  static Compressor randomK(double ratio, long seed) {
    return new RandomK(ratio, seed);
  }

  /** Sends every value as the nearest finite float16. */
  static Compressor float16() {
    return Rounding.FLOAT16;
  }

  /** Sends every value as the nearest finite bfloat16. */
  static Compressor bfloat16() {
    return Rounding.BFLOAT16;
  }

  /**
   * Sends every value as one byte, in steps of 1/127 of the greatest magnitude in its run of 256.
   */
  static Compressor int8() {
    return BlockScaled.INT8;
  }

  /**
   * Sends every value as four bits, in steps of 1/7 of the greatest magnitude in its run of 128.
   */
  static Compressor int4() {
    return BlockScaled.INT4;
  }

  /**
   * Sends every value as one byte: an E4M3 number, scaled so that 448 stands for the greatest
   * magnitude in its run of 256. Small values keep more of their precision than with {@link #int8},
   * and large ones less.
   */
  static Compressor float8() {
    return BlockScaled.FLOAT8;
  }

  /**
   * Returns a compressor whose saving does not shrink as ranks are added. An all-reduce then runs
   * as {@link Communicator#reduceScatterCompressed} into {@link Communicator#shardCounts}, followed
   * by {@link Communicator#allGatherCompressed}. Each rank keeps in its residual what compressing
   * its shard of the sum has lost, and all ranks get the same bits.
   */
  static Compressor bothPhases(Compressor compressor) {
    return TwoPhaseCompressor.of(Objects.requireNonNull(compressor, "compressor"), false);
  }

  /**
   * As {@link #bothPhases}, but the ranks of a host first add up their values uncompressed, and
   * only what then goes to another host is compressed. On one host, nothing is.
   */
  static Compressor betweenHosts(Compressor compressor) {
    return TwoPhaseCompressor.of(Objects.requireNonNull(compressor, "compressor"), true);
  }

  /**
   * Returns 1 to 64 printable ASCII characters that hold all that ranks must agree on. Ranks with
   * different names get a {@link MismatchException}.
   */
  String name();

  /**
   * Returns a new codec for data of a floating-point type. A communicator may use it for any number
   * of calls with an {@linkplain Object#equals equal} compressor, from one thread at a time.
   */
  Codec newCodec(DataType<?> type);

  /**
   * Turns blocks into payloads and back. Payloads are little-endian, and lie between a buffer's
   * position and its limit. A codec must not keep an argument after the method returns. An
   * exception fails the communicator.
   */
  interface Codec {
    /** Returns the longest payload for a block of this many elements; at most 16 MiB. */
    int maxPayloadBytes(int count);

    /**
     * Runs at the start of each all-reduce, before any block is encoded. It may read any block, any
     * number of times. Calls that work by shards, such as those with {@link #bothPhases}, instead
     * run it before each block, with that block as the only one.
     */
    default void survey(Values values) {}

    /**
     * Writes a block's payload, advancing the position. It is called once for each block, in order.
     */
    void encode(Block block, ByteBuffer payload);

    /**
     * Decodes a payload and adds its values to a sum. The payload may come from any rank and any
     * block, so the values must depend on the payload alone, not on the codec's state.
     *
     * @throws IllegalArgumentException if the payload is malformed
     */
    void decode(ByteBuffer payload, Sum sum);
  }

  /** One rank's input plus its residual. */
  interface Values {
    /** Returns the number of elements. */
    long count();

    /** Returns the number of blocks. */
    default long blocks() {
      return Math.ceilDiv(count(), BLOCK_ELEMENTS);
    }

    /** Returns a block, which is valid until the next is asked for. */
    Block block(long index);
  }

  /** Up to {@link #BLOCK_ELEMENTS} finite values, which are floats unless the type is FLOAT64. */
  interface Block {
    /** Returns the number of elements. */
    int count();

    /** Returns an element. */
    double get(int index);

    /** Copies {@code length} elements, starting at {@code from}, to an array at an offset. */
    default void get(int from, double[] target, int offset, int length) {
      for (int i = 0; i < length; i++) {
        target[offset + i] = get(from + i);
      }
    }

    /** As the form for doubles. An element of FLOAT64 is rounded, and may become infinite. */
    default void get(int from, float[] target, int offset, int length) {
      for (int i = 0; i < length; i++) {
        target[offset + i] = (float) get(from + i);
      }
    }
  }

  /** Where the payloads of one block are added up, in floats unless the type is FLOAT64. */
  interface Sum {
    /** Returns the number of elements. */
    int count();

    /** Adds to an element. */
    void add(int index, double value);

    /**
     * Adds {@code length} values of an array, at an offset, to the elements from {@code from} on.
     */
    default void add(int from, double[] values, int offset, int length) {
      for (int i = 0; i < length; i++) {
        add(from + i, values[offset + i]);
      }
    }

    /** As the form for doubles. */
    default void add(int from, float[] values, int offset, int length) {
      for (int i = 0; i < length; i++) {
        add(from + i, values[offset + i]);
      }
    }
  }
}
