package io.ccl.internal.compression;

import io.ccl.Compressor.Block;
import io.ccl.Compressor.Values;
import io.ccl.internal.SearchableBlock;
import java.util.Arrays;
import java.util.function.LongConsumer;

/**
 * Finds the k-th greatest magnitude, in linear time and bounded memory whatever the data.
 *
 * <p>A value's key is its 63 bits without the sign; keys sort as magnitudes do. Radix selection
 * finds the k-th key digit by digit, each from a histogram of the keys that begin with the digits
 * found so far. As a rule the values are read only once: an array collects the keys that may be
 * among the greatest, and whenever it is full, all but its k greatest are dropped. If k is too
 * large for that, each of the first digits takes a pass over the values.
 */
final class Selection {
  private static final int SPARE_KEYS = 2048;
  private static final int KEY_BITS = 63;
  // Wide digits make at most five passes over the values. Narrow ones clear a shorter histogram.
  private static final int WIDE_DIGIT_BITS = 13;
  private static final int NARROW_DIGIT_BITS = 10;
  private static final int MOST_KEYS = 1 << 19;

  private final long[] histogram = new long[1 << WIDE_DIGIT_BITS];
  private final LongConsumer collecting = this::collect;
  private final LongConsumer counting = this::countIfMatching;
  private final LongConsumer copying = this::copyIfMatching;
  private long[] keys = new long[0];
  private long[] matching = new long[0];
  private int kept;
  private int room;
  private int digitBits;
  private long quota;

  /** A pass skips smaller magnitudes. Zeros are never selected. */
  private double least;

  // The leading digits of the k-th key, how many of its bits are still unknown, and how many of the
  // keys that begin with those digits are among the k greatest.
  private long prefix;
  private int unknownBits;
  private long wanted;

  /** Returns the k-th greatest magnitude, which is 0 if fewer than k values are not zero. */
  double threshold() {
    return Double.longBitsToDouble(prefix);
  }

  /** Returns how many values that equal the threshold are among the k greatest. */
  long ties() {
    return wanted;
  }

  /** Returns the first index from {@code from} on whose magnitude reaches a bound, or the count. */
  static int next(Block block, int from, double least) {
    if (block instanceof SearchableBlock searchable) {
      return searchable.next(from, least);
    }
    int index = from;
    while (index < block.count() && Math.abs(block.get(index)) < least) {
      index++;
    }
    return index;
  }

  void select(Values values, long k) {
    quota = k;
    kept = 0;
    least = Double.MIN_VALUE;
    room = (int) Math.min(MOST_KEYS, 2 * k + SPARE_KEYS);
    if (keys.length < room) {
      keys = new long[room];
      matching = new long[room];
    }
    if (2 * k <= room) {
      forEachKey(values, collecting);
      restart();
    } else {
      restart();
      digitBits = WIDE_DIGIT_BITS;
      do {
        Arrays.fill(histogram, 0);
        forEachKey(values, counting);
      } while (chooseDigit() > room && unknownBits > 0);
      if (unknownBits > 0) {
        forEachKey(values, copying);
      }
    }
    selectAmongKept();
  }

  private void restart() {
    prefix = 0;
    unknownBits = KEY_BITS;
    wanted = quota;
  }

  private void forEachKey(Values values, LongConsumer action) {
    for (long b = 0; b < values.blocks(); b++) {
      Block block = values.block(b);
      for (int i = next(block, 0, least); i < block.count(); i = next(block, i + 1, least)) {
        action.accept(Double.doubleToRawLongBits(block.get(i)) & Long.MAX_VALUE);
      }
    }
  }

  private void collect(long key) {
    keys[kept++] = key;
    if (kept == room) {
      keepGreatest();
    }
  }

  private void keepGreatest() {
    restart();
    selectAmongKept();
    int greater = 0;
    for (int i = 0; i < kept; i++) {
      keys[greater] = keys[i];
      greater += (int) ((prefix - keys[i]) >>> KEY_BITS);
    }
    kept = (int) quota;
    Arrays.fill(keys, greater, kept, prefix);
    least = Math.nextUp(threshold());
  }

  private void countIfMatching(long key) {
    if (key >>> unknownBits == prefix) {
      histogram[nextDigit(key)]++;
    }
  }

  private void copyIfMatching(long key) {
    if (key >>> unknownBits == prefix) {
      keys[kept++] = key;
    }
  }

  /** Finds the remaining digits among the kept keys, which all begin with the known ones. */
  private void selectAmongKept() {
    long[] source = keys;
    int left = kept;
    digitBits = NARROW_DIGIT_BITS;
    while (unknownBits > 0) {
      Arrays.fill(histogram, 0, 1 << digitBits, 0);
      for (int i = 0; i < left; i++) {
        histogram[nextDigit(source[i])]++;
      }
      chooseDigit();
      int copied = 0;
      for (int i = 0; i < left; i++) {
        long key = source[i];
        matching[copied] = key;
        copied += (int) ((((key >>> unknownBits) ^ prefix) - 1) >>> KEY_BITS);
      }
      source = matching;
      left = copied;
    }
  }

  private int nextDigit(long key) {
    int bits = Math.min(digitBits, unknownBits);
    return (int) (key >>> (unknownBits - bits)) & ((1 << bits) - 1);
  }

  /**
   * Appends the k-th key's next digit to the prefix, and returns how many keys still match. If
   * there are fewer than k keys, every digit is 0.
   */
  private long chooseDigit() {
    int bits = Math.min(digitBits, unknownBits);
    int digit = (1 << bits) - 1;
    while (digit > 0 && histogram[digit] < wanted) {
      wanted -= histogram[digit--];
    }
    prefix = prefix << bits | digit;
    unknownBits -= bits;
    return histogram[digit];
  }
}
