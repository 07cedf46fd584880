package io.ccl.runtime.composite;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;

/** An all-reduce of one element, through a one-element buffer that the progress lock guards. */
final class ScalarAllReduce {
  private final CallScope scope;
  private final Signatures signatures;
  private final HostStaging cell = new HostStaging();

  ScalarAllReduce(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
  }

  long run(DataType<?> type, long bits, ReduceOp op) {
    Buffer<?> buffer = cell.as(type, 1);
    boolean wide = type.byteSize() == Long.BYTES;
    if (wide) {
      cell.segment().set(JAVA_LONG, 0, bits);
    } else {
      cell.segment().set(JAVA_INT, 0, (int) bits);
    }
    signatures.begin(
        Collective.ALL_REDUCE.methodName(), type, op, 1, CallSignature.NONE, "of a scalar");
    scope.run(Collective.ALL_REDUCE, buffer, 0, buffer, 0, 1, op, 0);
    scope.end();
    return wide ? cell.segment().get(JAVA_LONG, 0) : cell.segment().get(JAVA_INT, 0);
  }
}
