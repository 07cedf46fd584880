package io.ccl.runtime.composite;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.ByteCollectives;
import io.ccl.internal.ObjectLimit;
import io.ccl.runtime.collective.CallScope;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Collective;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One collective call on objects. Each of its steps sends the lengths, and then the bytes. */
public final class ObjectCall implements ByteCollectives {
  private final CallScope scope;
  private final ObjectLimit limit;

  public ObjectCall(CallScope scope, ObjectLimit limit) {
    this.scope = scope;
    this.limit = limit;
  }

  /** Runs the steps as one numbered call. It is the body of a {@code CUSTOM} operation. */
  public <R> R run(String method, int root, Function<ByteCollectives, R> steps) {
    int rootOrNone = root == NO_RANK ? CallSignature.NONE : root;
    CallSignature signature =
        CallSignature.of(method, null, null, CallSignature.NONE, rootOrNone, "");
    scope.begin(signature, signature.fingerprint());
    R result = steps.apply(this);
    // A rank whose codec has thrown never gets here, so no other rank returns a result either.
    scope.run(Collective.BARRIER, null, 0, null, 0, 0, null, 0);
    scope.end();
    return result;
  }

  @Override
  public byte[] broadcast(byte @Nullable [] data, int root) {
    long[] length = {data == null ? 0 : data.length};
    broadcast(wrap(length), root);
    byte[] copy = data == null ? new byte[limit.check(length[0], root)] : data.clone();
    broadcast(wrap(copy), root);
    return copy;
  }

  @Override
  public List<byte[]> allGather(byte[] data) {
    return gather(Collective.ALL_GATHER, data, 0, true);
  }

  @Override
  public List<byte[]> gather(byte[] data, int root) {
    return gather(Collective.GATHER, data, root, scope.rank() == root);
  }

  private List<byte[]> gather(Collective collective, byte[] data, int root, boolean receives) {
    long[] lengths = new long[scope.size()];
    long[] own = {data.length};
    scope.run(Collective.ALL_GATHER, wrap(own), 0, wrap(lengths), 0, 1, null, 0);
    checkEach(lengths);
    Buffer<Byte> all = receives ? allocate(lengths) : null;
    scope.runUneven(collective, wrap(data), 0, all, 0, lengths, null, root);
    return all == null ? List.of() : unpack(all, lengths);
  }

  @Override
  public byte[] scatter(List<byte[]> blocks, int root) {
    boolean sends = scope.rank() == root;
    long[] lengths = sends ? lengthsOf(blocks) : new long[scope.size()];
    broadcast(wrap(lengths), root);
    byte[] own = new byte[limit.check(lengths[scope.rank()], root)];
    Buffer<Byte> all = sends ? pack(blocks) : null;
    scope.runUneven(Collective.SCATTER, all, 0, wrap(own), 0, lengths, null, root);
    return own;
  }

  @Override
  public List<byte[]> allToAll(List<byte[]> blocks) {
    long[] sent = lengthsOf(blocks);
    long[] received = new long[scope.size()];
    scope.run(Collective.ALL_TO_ALL, wrap(sent), 0, wrap(received), 0, 1, null, 0);
    checkEach(received);
    Buffer<Byte> all = allocate(received);
    scope.exchange(pack(blocks), sent, all, received);
    return unpack(all, received);
  }

  @Override
  public byte[] sendReceive(byte[] data, int destination, int source) {
    long[] sent = {data.length};
    long[] length = {0};
    scope.exchange(wrap(sent), only(destination, 1), wrap(length), only(source, 1));
    byte[] received = new byte[limit.check(length[0], source)];
    scope.exchange(
        wrap(data), only(destination, data.length), wrap(received), only(source, received.length));
    return received;
  }

  private void broadcast(Buffer<?> data, int root) {
    scope.run(Collective.BROADCAST, data, 0, data, 0, data.count(), null, root);
  }

  /** Returns counts for an all-to-all that are zero for all ranks but one. */
  private long[] only(int peer, long count) {
    long[] counts = new long[scope.size()];
    if (peer != NO_RANK) {
      counts[peer] = count;
    }
    return counts;
  }

  private void checkEach(long[] lengths) {
    for (int peer = 0; peer < lengths.length; peer++) {
      limit.check(lengths[peer], peer);
    }
  }

  private static long[] lengthsOf(List<byte[]> blocks) {
    return blocks.stream().mapToLong(block -> block.length).toArray();
  }

  private static Buffer<Byte> allocate(long[] lengths) {
    return Buffer.wrap(DataType.INT8, HostStaging.allocate(Arrays.stream(lengths).sum()));
  }

  private static Buffer<Byte> pack(List<byte[]> blocks) {
    Buffer<Byte> all = allocate(lengthsOf(blocks));
    long offset = 0;
    for (byte[] block : blocks) {
      all.write(offset, block);
      offset += block.length;
    }
    return all;
  }

  private static List<byte[]> unpack(Buffer<Byte> all, long[] lengths) {
    List<byte[]> blocks = new ArrayList<>(lengths.length);
    long offset = 0;
    for (long length : lengths) {
      blocks.add(all.asSegment().asSlice(offset, length).toArray(JAVA_BYTE));
      offset += length;
    }
    return blocks;
  }

  private static Buffer<Long> wrap(long[] array) {
    return Buffer.wrap(DataType.INT64, MemorySegment.ofArray(array));
  }

  private static Buffer<Byte> wrap(byte[] array) {
    return Buffer.wrap(DataType.INT8, MemorySegment.ofArray(array));
  }
}
