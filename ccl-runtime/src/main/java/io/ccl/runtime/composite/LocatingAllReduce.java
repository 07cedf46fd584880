package io.ccl.runtime.composite;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.ElementFormat;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import java.lang.foreign.MemorySegment;

/**
 * MPI's MINLOC and MAXLOC, tile by tile: one all-reduce finds the winning values, and a second
 * finds the lowest location among the ranks that hold them.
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
      excludeLosingLocations(ElementFormat.of(type), length);
      scope.run(Collective.ALL_REDUCE, where, 0, where, 0, length, ReduceOp.MIN, 0);
      scope.copy(values, from, best, 0, length);
      scope.copy(locations, from, where, 0, length);
      from += length;
    } while (from < values.count());
    scope.end();
  }

  private void excludeLosingLocations(ElementFormat format, int length) {
    MemorySegment own = ownValues.segment();
    MemorySegment best = bestValues.segment();
    MemorySegment where = candidates.segment();
    for (int i = 0; i < length; i++) {
      if (!format.isSame(format.getBits(own, i), format.getBits(best, i))) {
        where.setAtIndex(JAVA_LONG, i, Long.MAX_VALUE);
      }
    }
  }
}
