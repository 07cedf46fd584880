package io.ccl.internal.compression;

import io.ccl.Compressor;
import io.ccl.DataType;
import java.nio.ByteBuffer;

/** Sends the values of the greatest magnitude. */
public record TopK(double ratio, String name) implements Compressor {
  public TopK(double ratio) {
    this(Sparse.checkRatio(ratio), "topK(" + ratio + ")");
  }

  @Override
  public Codec newCodec(DataType<?> type) {
    return new Greatest(type, ratio);
  }

  @Override
  public String toString() {
    return name;
  }

  private static final class Greatest extends Sparse {
    private final Selection selection = new Selection();
    private double threshold;
    private long tiesLeft;

    Greatest(DataType<?> type, double ratio) {
      super(type, ratio);
    }

    @Override
    public void survey(Values values) {
      selection.select(values, quota(values.count()));
      threshold = selection.threshold();
      tiesLeft = selection.ties();
    }

    @Override
    public void encode(Block block, ByteBuffer payload) {
      double least = Math.max(threshold, Double.MIN_VALUE);
      for (int i = Selection.next(block, 0, least);
          i < block.count();
          i = Selection.next(block, i + 1, least)) {
        double value = block.get(i);
        if (Math.abs(value) > threshold || tiesLeft-- > 0) {
          put(payload, i, value);
        }
      }
    }
  }
}
