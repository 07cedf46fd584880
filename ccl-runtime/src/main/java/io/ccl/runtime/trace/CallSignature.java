package io.ccl.runtime.trace;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import org.jspecify.annotations.Nullable;

/**
 * What all ranks must agree on in a call. Hot paths make one per shape and keep it.
 *
 * @param operation the method's name, such as {@code allReduce}
 * @param type empty if there is none, as is {@code op}
 * @param count {@link #NONE} if there is none, as is {@code root}
 * @param detail anything else, such as a compressor's name; at most 200 characters
 */
public record CallSignature(
    String operation, String type, String op, long count, int root, String detail) {
  public static final int NONE = -1;

  public static CallSignature of(
      String operation,
      @Nullable DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      int root,
      String detail) {
    return new CallSignature(
        operation,
        type == null ? "" : type.name(),
        op == null ? "" : op.name(),
        count,
        root,
        detail);
  }

  /** Returns 64 bits that are equal in all processes for equal signatures. */
  public long fingerprint() {
    long hash = Stamps.mix(Stamps.mix(0, count), root);
    return Stamps.mix(Stamps.mix(Stamps.mix(Stamps.mix(hash, operation), type), op), detail);
  }
}
