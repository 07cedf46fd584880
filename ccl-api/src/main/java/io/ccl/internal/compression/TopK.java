package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Sends the values of the greatest magnitude. */
public record TopK(double ratio, String name) implements Compressor {
  public TopK(double ratio) {
    this(Sparse.checkRatio(ratio), "topK(" + ratio + ")");
  }

  @Override
  public Codec newCodec(DataType<?> type) {
    return new RadixSelection(type, ratio);
  }

  @Override
  public String toString() {
    return name;
  }

  /**
   * Finds the k-th greatest magnitude by radix selection, in linear time and fixed memory whatever
   * the data. A value's key is its 63 bits without the sign; keys sort as magnitudes do. Each pass
   * takes the keys that begin with the digits found so far, and finds the next digit from a
   * histogram. Once those keys fit in an array, the remaining passes use a copy of them.
   */
  private static final class RadixSelection extends Sparse {
    private static final int KEY_BITS = 63;
    private static final int WIDE_DIGIT = 14;
    private static final int NARROW_DIGIT = 8;

    private final long[] histogram = new long[1 << WIDE_DIGIT];
    private final long[] keys = new long[BLOCK_ELEMENTS];
    // The leading digits of the k-th key, how many of its bits are still unknown, and how many
    // of the keys that begin with those digits are to be sent.
    private long prefix;
    private int unknownBits;
    private long wanted;

    RadixSelection(DataType<?> type, double ratio) {
      super(type, ratio);
    }

    @Override
    public void survey(Values values) {
      prefix = 0;
      unknownBits = KEY_BITS;
      wanted = quota(values.count());
      long matching = values.count();
      while (matching > keys.length && unknownBits > 0) {
        int digit = Math.min(WIDE_DIGIT, unknownBits);
        Arrays.fill(histogram, 0);
        for (long b = 0; b < values.blocks(); b++) {
          countDigits(values.block(b), digit);
        }
        matching = chooseDigit(digit);
      }
      if (unknownBits > 0) {
        int copied = 0;
        for (long b = 0; b < values.blocks(); b++) {
          copied = copyMatching(values.block(b), copied);
        }
        selectAmongKeys(copied);
      }
      if (prefix == 0) {
        wanted = 0;
      }
    }

    @Override
    public void encode(Block block, ByteBuffer payload) {
      long threshold = prefix;
      int count = block.count();
      for (int i = 0; i < count; i++) {
        double value = block.get(i);
        long key = key(value);
        if (key >= threshold && (key > threshold || wanted-- > 0)) {
          put(payload, i, value);
        }
      }
    }

    /**
     * Skips zeros, as {@link #copyMatching} does. If fewer than k keys remain, every digit found is
     * 0.
     */
    private void countDigits(Block block, int digit) {
      long known = prefix;
      int shift = unknownBits;
      int mask = (1 << digit) - 1;
      int count = block.count();
      for (int i = 0; i < count; i++) {
        long key = key(block.get(i));
        if (key >>> shift == known && key != 0) {
          histogram[(int) (key >>> (shift - digit)) & mask]++;
        }
      }
    }

    private int copyMatching(Block block, int alreadyCopied) {
      long known = prefix;
      int shift = unknownBits;
      int copied = alreadyCopied;
      int count = block.count();
      for (int i = 0; i < count; i++) {
        long key = key(block.get(i));
        if (key >>> shift == known && key != 0) {
          keys[copied++] = key;
        }
      }
      return copied;
    }

    private void selectAmongKeys(int copied) {
      int left = copied;
      while (unknownBits > 0) {
        int digit = Math.min(NARROW_DIGIT, unknownBits);
        Arrays.fill(histogram, 0, 1 << digit, 0);
        for (int i = 0; i < left; i++) {
          histogram[(int) (keys[i] >>> (unknownBits - digit)) & ((1 << digit) - 1)]++;
        }
        chooseDigit(digit);
        int kept = 0;
        for (int i = 0; i < left; i++) {
          if (keys[i] >>> unknownBits == prefix) {
            keys[kept++] = keys[i];
          }
        }
        left = kept;
      }
    }

    /** Appends the k-th key's next digit to the prefix, and returns how many keys still match. */
    private long chooseDigit(int digit) {
      int value = (1 << digit) - 1;
      while (value > 0 && histogram[value] < wanted) {
        wanted -= histogram[value--];
      }
      prefix = prefix << digit | value;
      unknownBits -= digit;
      return histogram[value];
    }

    private static long key(double value) {
      return Double.doubleToRawLongBits(value) & Long.MAX_VALUE;
    }
  }
}
