package io.ccl.runtime.composite;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.Collective;
import org.jspecify.annotations.Nullable;

/** Packs small buffers into one bucket at a time, and reduces or broadcasts large ones in place. */
final class BucketedCalls {
  private static final long BUCKET_BYTES = 1 << 20;
  // From this size, copying into the bucket and back costs more than a separate collective.
  private static final long ALONE_BYTES = 128 << 10;

  private final CallScope scope;
  private final Signatures signatures;
  private final @Nullable Buffer<?>[] buckets = new Buffer<?>[DataType.values().size()];

  BucketedCalls(CallScope scope, Signatures signatures) {
    this.scope = scope;
    this.signatures = signatures;
  }

  /** Runs an all-reduce, or a broadcast if there is no operator. */
  void run(BufferList buffers, @Nullable ReduceOp op, int root) {
    if (op == null) {
      signatures.begin("broadcastBucketed", buffers, root);
    } else {
      signatures.begin("allReduceBucketed", buffers, op, "");
    }
    if (buffers.total() == 0) {
      // With nothing to send, ranks must still find out whether they agree on that.
      scope.run(Collective.BARRIER, null, 0, null, 0, 0, null, 0);
    }
    int first = 0;
    long packedBytes = 0;
    for (int i = 0; i < buffers.size(); i++) {
      Buffer<?> buffer = buffers.get(i);
      if (goesAlone(buffers, buffer)) {
        runInPlace(buffer, buffer.count(), op, root);
      } else if (packedBytes + buffer.bytes() > BUCKET_BYTES) {
        runPacked(buffers, first, i, op, root);
        first = i;
        packedBytes = buffer.bytes();
      } else {
        packedBytes += buffer.bytes();
      }
    }
    if (packedBytes > 0) {
      runPacked(buffers, first, buffers.size(), op, root);
    }
    scope.end();
  }

  private void runPacked(BufferList buffers, int first, int end, @Nullable ReduceOp op, int root) {
    boolean sends = op != null || scope.rank() == root;
    boolean receives = op != null || scope.rank() != root;
    Buffer<?> bucket = bucket(buffers.get(first).type());
    long filled = 0;
    for (int i = first; i < end; i++) {
      Buffer<?> buffer = buffers.get(i);
      if (!goesAlone(buffers, buffer)) {
        scope.copy(bucket, filled, buffer, 0, sends ? buffer.count() : 0);
        filled += buffer.count();
      }
    }
    runInPlace(bucket, filled, op, root);
    long emptied = 0;
    for (int i = first; receives && i < end; i++) {
      Buffer<?> buffer = buffers.get(i);
      if (!goesAlone(buffers, buffer)) {
        scope.copy(buffer, 0, bucket, emptied, buffer.count());
        emptied += buffer.count();
      }
    }
  }

  private void runInPlace(Buffer<?> data, long count, @Nullable ReduceOp op, int root) {
    Collective collective = op == null ? Collective.BROADCAST : Collective.ALL_REDUCE;
    scope.run(collective, data, 0, data, 0, count, op, root);
  }

  private static boolean goesAlone(BufferList buffers, Buffer<?> buffer) {
    return buffer.bytes() >= ALONE_BYTES || (buffers.size() == 1 && buffer.count() > 0);
  }

  private Buffer<?> bucket(DataType<?> type) {
    Buffer<?> bucket = buckets[type.code()];
    if (bucket == null) {
      bucket = scope.allocate(type, BUCKET_BYTES / type.byteSize());
      scope.closeWithCommunicator(bucket);
      buckets[type.code()] = bucket;
    }
    return bucket;
  }
}
