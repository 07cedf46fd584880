package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import java.nio.ByteBuffer;

/**
 * Sends a uniform sample of the values that are not zero. The generator is SplitMix64, started from
 * the seed and a hash of the values, so there is no state that a checkpoint would have to save.
 * Changing any constant here would change the results of runs that resume from saved residuals.
 */
public record RandomK(double ratio, long seed, String name) implements Compressor {
  private static final long GOLDEN_GAMMA = 0x9e3779b97f4a7c15L;

  public RandomK(double ratio, long seed) {
    this(Sparse.checkRatio(ratio), seed, "randomK(" + ratio + ")");
  }

  @Override
  public Codec newCodec(DataType<?> type) {
    return new Sample(type, ratio, seed);
  }

  @Override
  public String toString() {
    return "randomK(" + ratio + ", " + seed + ")";
  }

  private static long mix(long state) {
    long bits = (state ^ (state >>> 30)) * 0xbf58476d1ce4e5b9L;
    bits = (bits ^ (bits >>> 27)) * 0x94d049bb133111ebL;
    return bits ^ (bits >>> 31);
  }

  /** Selection sampling: each value is taken with the probability wanted / candidates left. */
  private static final class Sample extends Sparse {
    private final long seed;
    private long state;
    private long candidates;
    private long wanted;

    Sample(DataType<?> type, double ratio, long seed) {
      super(type, ratio);
      this.seed = seed;
    }

    @Override
    public void survey(Values values) {
      state = mix(seed + GOLDEN_GAMMA);
      candidates = 0;
      wanted = quota(values.count());
      for (long b = 0; b < values.blocks(); b++) {
        hashAndCount(values.block(b));
      }
    }

    @Override
    public void encode(Block block, ByteBuffer payload) {
      long stream = state;
      long left = candidates;
      int count = block.count();
      for (int i = 0; i < count; i++) {
        double value = block.get(i);
        if (value != 0) {
          stream += GOLDEN_GAMMA;
          if (Math.unsignedMultiplyHigh(mix(stream), left--) < wanted) {
            wanted--;
            put(payload, i, value);
          }
        }
      }
      state = stream;
      candidates = left;
    }

    private void hashAndCount(Block block) {
      long hash = state;
      int notZero = 0;
      int count = block.count();
      for (int i = 0; i < count; i++) {
        long bits = Double.doubleToRawLongBits(block.get(i));
        hash = (Long.rotateLeft(hash, 29) ^ bits) * GOLDEN_GAMMA;
        notZero += bits << 1 == 0 ? 0 : 1;
      }
      state = hash;
      candidates += notZero;
    }
  }
}
