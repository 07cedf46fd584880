package io.ccl.runtime.composite;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import java.lang.foreign.MemorySegment;

/**
 * MIN or MAX with location, tile by tile: one all-reduce finds the winning values, and a second the
 * lowest location among the ranks that hold them.
 */
final class LocatingAllReduce {
  private static final int TILE = 1 << 15;

  private final CallScope scope;
  private final Signatures signatures;
  private final HostStaging ownValues = new HostStaging();
  private final HostStaging bestValues = new HostStaging();
  private final HostStaging candidates = new HostStaging();

  LocatingAllReduce(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
  }

  void run(Buffer<?> values, Buffer<?> locations, ReduceOp op) {
    DataType<?> type = values.type();
    signatures.begin("allReduceWithLocation", type, op, values.count(), CallSignature.NONE, "");
    long from = 0;
    do {
      int length = (int) Math.min(TILE, values.count() - from);
      Buffer<?> own = ownValues.as(type, length);
      Buffer<?> best = bestValues.as(type, length);
      Buffer<?> where = candidates.as(DataType.INT64, length);
      scope.copy(own, 0, values, from, length);
      scope.copy(where, 0, locations, from, length);
      scope.run(Collective.ALL_REDUCE, own, 0, best, 0, length, op, 0);
      withdrawLosers(type, length);
      scope.run(Collective.ALL_REDUCE, where, 0, where, 0, length, ReduceOp.MIN, 0);
      scope.copy(values, from, best, 0, length);
      scope.copy(locations, from, where, 0, length);
      from += length;
    } while (from < values.count());
    scope.end();
  }

  private void withdrawLosers(DataType<?> type, int length) {
    MemorySegment own = ownValues.segment();
    MemorySegment best = bestValues.segment();
    MemorySegment where = candidates.segment();
    for (int i = 0; i < length; i++) {
      long mine = bits(type, own, i);
      long winner = bits(type, best, i);
      if (mine != winner && !(isNaN(type, mine) && isNaN(type, winner))) {
        where.setAtIndex(JAVA_LONG, i, Long.MAX_VALUE);
      }
    }
  }

  private static long bits(DataType<?> type, MemorySegment elements, int index) {
    return switch (type.byteSize()) {
      case 1 -> elements.getAtIndex(JAVA_BYTE, index);
      case 2 -> elements.getAtIndex(JAVA_SHORT, index);
      case 4 -> elements.getAtIndex(JAVA_INT, index);
      default -> elements.getAtIndex(JAVA_LONG, index);
    };
  }

  private static boolean isNaN(DataType<?> type, long bits) {
    if (type == DataType.FLOAT32) {
      return Float.isNaN(Float.intBitsToFloat((int) bits));
    } else if (type == DataType.FLOAT64) {
      return Double.isNaN(Double.longBitsToDouble(bits));
    } else if (type == DataType.FLOAT16) {
      return Float.isNaN(DataType.Float16.toFloat((short) bits));
    }
    return type == DataType.BFLOAT16 && Float.isNaN(DataType.BFloat16.toFloat((short) bits));
  }
}
