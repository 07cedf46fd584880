package io.ccl.backend.nccl.collectives;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.binding.NcclAbi;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Decides which reductions NCCL runs, and maps them to its operators. */
final class Reductions {
  private static final int SCALED_SUM = ReduceOp.scaledSum(1).code();

  private final NcclComm communicator;
  private final MemorySegment scalar = Arena.ofAuto().allocate(JAVA_DOUBLE);
  private final MemorySegment created = Arena.ofAuto().allocate(JAVA_INT);
  private boolean hasOperator;

  Reductions(NcclComm communicator) {
    this.communicator = communicator;
  }

  static boolean isNative(DataType<?> type, ReduceOp op, int ranks) {
    if (NcclAbi.type(type) == NcclAbi.NONE) {
      return false;
    }
    if (op.code() == SCALED_SUM) {
      // NCCL takes the factor in the element's type, so a 16-bit type must hold it exactly: a small
      // one would become zero.
      return type.byteSize() > 2 || widen(type, narrow(type, op)) == (float) op.factor();
    }
    if (op.equals(ReduceOp.AVG) && type.isFloatingPoint() && type.byteSize() == 2) {
      // NCCL multiplies by 1 / ranks, rounded to the type. Unless that is exact, all results are
      // off
      // in one direction: by 0.2% for bfloat16 on 3 ranks.
      return Integer.bitCount(ranks) == 1;
    }
    boolean dropsNan =
        type.isFloatingPoint() && (op.equals(ReduceOp.MIN) || op.equals(ReduceOp.MAX));
    return !dropsNan && NcclAbi.operator(op) != NcclAbi.NONE;
  }

  static boolean scales(ReduceOp op) {
    return op.code() == SCALED_SUM || op.equals(ReduceOp.AVG);
  }

  /**
   * Returns the {@code ncclRedOp_t}, which is valid until the next call. Call it inside {@link
   * NcclComm#issue}.
   */
  int operator(DataType<?> type, ReduceOp op) {
    if (op.code() != SCALED_SUM) {
      return NcclAbi.operator(op);
    }
    if (hasOperator) {
      hasOperator = false;
      communicator.nccl.destroyOperator(created.get(JAVA_INT, 0), communicator.handle());
    }
    switch (type.byteSize()) {
      case 8 -> scalar.set(JAVA_DOUBLE, 0, op.factor());
      case 4 -> scalar.set(JAVA_FLOAT, 0, (float) op.factor());
      default -> scalar.set(JAVA_SHORT, 0, narrow(type, op));
    }
    communicator.nccl.createPreMulSum(
        created.address(), scalar.address(), NcclAbi.type(type), communicator.handle());
    hasOperator = true;
    return created.get(JAVA_INT, 0);
  }

  private static short narrow(DataType<?> type, ReduceOp op) {
    return type.equals(DataType.FLOAT16)
        ? DataType.Float16.fromFloat((float) op.factor())
        : DataType.BFloat16.fromFloat((float) op.factor());
  }

  private static float widen(DataType<?> type, short bits) {
    return type.equals(DataType.FLOAT16)
        ? DataType.Float16.toFloat(bits)
        : DataType.BFloat16.toFloat(bits);
  }
}
