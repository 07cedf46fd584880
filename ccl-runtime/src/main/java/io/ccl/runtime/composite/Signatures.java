package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.BufferList;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.runtime.trace.Stamps;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Begins composite calls, and caches their signatures so that a repeated call makes no garbage. */
final class Signatures {
  private static final int SLOTS = 256;
  private static final int PROBES = 4;
  private static final int LENGTHS_SHOWN = 5;

  private final CallScope scope;
  private final @Nullable Known[] known = new Known[SLOTS + PROBES];
  private int evictions;

  private record Known(
      String operation,
      @Nullable DataType<?> type,
      String op,
      long count,
      int root,
      String detail,
      long layout,
      CallSignature signature,
      long fingerprint) {}

  Signatures(CallScope scope) {
    this.scope = scope;
  }

  void begin(
      String operation,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      int root,
      String detail) {
    begin(operation, type, op, count, root, detail, null);
  }

  /** Begins a call on buffers whose lengths ranks must agree on one by one. */
  void begin(String operation, BufferList buffers, ReduceOp op, String detail) {
    begin(
        operation,
        buffers.type(),
        op,
        buffers.total(),
        CallSignature.NONE,
        detail,
        buffers.size() == 1 ? null : buffers);
  }

  /** As the form with an operator, for a call with a root. */
  void begin(String operation, BufferList buffers, int root) {
    begin(operation, buffers.type(), null, buffers.total(), root, "", buffers);
  }

  private void begin(
      String operation,
      @Nullable DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      int root,
      String detail,
      @Nullable BufferList buffers) {
    String opName = op == null ? "" : op.name();
    long layout = buffers == null ? 0 : buffers.layout();
    long hash = Stamps.mix(operation.hashCode() + 31L * detail.hashCode(), opName.hashCode());
    hash =
        Stamps.mix(Stamps.mix(hash, count ^ layout), 32L * root + (type == null ? 0 : type.code()));
    int first = (int) hash & (SLOTS - 1);
    int vacant = first + (evictions & (PROBES - 1));
    for (int slot = first; slot < first + PROBES; slot++) {
      Known each = known[slot];
      if (each == null) {
        vacant = slot;
        break;
      }
      if (each.count == count
          && each.layout == layout
          && each.root == root
          && each.type == type
          && each.operation.equals(operation)
          && each.op.equals(opName)
          && each.detail.equals(detail)) {
        scope.begin(each.signature, each.fingerprint);
        return;
      }
    }
    String text = buffers == null ? detail : (detail + " " + describe(buffers)).strip();
    CallSignature signature = CallSignature.of(operation, type, op, count, root, text);
    long fingerprint = signature.fingerprint();
    known[vacant] =
        new Known(operation, type, opName, count, root, detail, layout, signature, fingerprint);
    evictions++;
    scope.begin(signature, fingerprint);
  }

  static String describe(BufferList buffers) {
    StringJoiner lengths = new StringJoiner(", ", buffers.size() + " buffers of [", "]");
    for (int i = 0; i < Math.min(buffers.size(), LENGTHS_SHOWN); i++) {
      lengths.add(Long.toString(buffers.get(i).count()));
    }
    if (buffers.size() > LENGTHS_SHOWN) {
      lengths.add("... hash " + Long.toHexString(buffers.layout()));
    }
    return lengths.toString();
  }
}
