package io.ccl.tests.conformance;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.Collective;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Native collectives between the {@link FakeGpu}s of one JVM. As in NCCL, a send is not buffered
 * and must match a receive of the same length. Barriers, scans and types under 4 bytes are left to
 * the generic algorithms.
 */
class FakeGpuCollectives implements NativeCollectives {
  private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

  final int rank;
  private final int size;
  private final FakeGpu gpu;
  private final Map<List<Integer>, MemorySegment> posted;
  private final HostDevices kernels = new HostDevices();
  private final Map<Integer, MemorySegment> sends = new HashMap<>();
  private final Map<Integer, MemorySegment> receives = new HashMap<>();
  private Runnable onCompletion;

  /** The posted sends, by source and destination rank. */
  private record Exchanges(Map<List<Integer>, MemorySegment> posted) {}

  FakeGpuCollectives(FakeGpu gpu, Group group) {
    this.gpu = gpu;
    this.rank = group.rank();
    this.size = group.size();
    this.posted =
        group
            .shared(Exchanges.class, () -> new Exchanges(new ConcurrentHashMap<>()))
            .orElseThrow()
            .posted;
  }

  @Override
  public String name() {
    return "fake-gpu";
  }

  @Override
  public boolean accepts(Collective collective, DataType<?> type, ReduceOp op, long count) {
    return type.byteSize() >= 4
        && !List.of(Collective.SCAN, Collective.EXCLUSIVE_SCAN, Collective.BARRIER)
            .contains(collective);
  }

  @Override
  public void start(
      Collective collective,
      DataType<?> type,
      ReduceOp op,
      long count,
      int root,
      DeviceMemory input,
      long inputOffset,
      DeviceMemory output,
      long outputOffset) {
    long block = count * type.byteSize();
    boolean blockPerPeer =
        List.of(Collective.REDUCE_SCATTER, Collective.ALL_TO_ALL, Collective.SCATTER)
            .contains(collective);
    boolean fromRoot = collective == Collective.BROADCAST || collective == Collective.SCATTER;
    MemorySegment received = MemorySegment.ofArray(new byte[Math.toIntExact(size * block)]);
    for (int peer = 0; peer < size; peer++) {
      post(
          sends,
          peer,
          input == null
              ? NOTHING
              : range(input, inputOffset + (blockPerPeer ? blockFor(peer) * block : 0), block));
      post(
          receives,
          peer,
          collective == Collective.SCATTER && peer != root
              ? NOTHING
              : received.asSlice(peer * block, block));
    }
    begin(
        () -> {
          if (output != null && op != null) {
            reduce(kernels.device(type), op, received, range(output, outputOffset, block), count);
          } else if (output != null) {
            MemorySegment result = fromRoot ? received.asSlice(root * block, block) : received;
            range(output, outputOffset, result.byteSize()).copyFrom(result);
          }
        });
  }

  int blockFor(int peer) {
    return peer;
  }

  @Override
  public boolean exchanges() {
    return true;
  }

  @Override
  public void addSend(int peer, DeviceMemory source, long offset, long bytes) {
    post(sends, checked(peer, bytes), range(source, offset, bytes));
  }

  @Override
  public void addReceive(int peer, DeviceMemory target, long offset, long bytes) {
    post(receives, checked(peer, bytes), range(target, offset, bytes));
  }

  @Override
  public void startExchange() {
    for (Map.Entry<Integer, MemorySegment> target : receives.entrySet()) {
      boolean overlaps =
          sends.values().stream()
              .anyMatch(source -> source.asOverlappingSlice(target.getValue()).isPresent());
      if (overlaps) {
        throw new IllegalArgumentException(
            "the receive from rank " + target.getKey() + " overlaps a send");
      }
    }
    begin(() -> {});
  }

  @Override
  public boolean isDone() {
    synchronized (posted) {
      receives.entrySet().removeIf(receive -> take(receive.getKey(), receive.getValue()));
      sends.keySet().removeIf(peer -> !posted.containsKey(List.of(rank, peer)));
    }
    if (onCompletion != null && sends.isEmpty() && receives.isEmpty()) {
      onCompletion.run();
      onCompletion = null;
    }
    return onCompletion == null;
  }

  /** Replaces this rank's posted sends with copies. Removing them would make them look received. */
  @Override
  public void close() {
    synchronized (posted) {
      for (int peer : sends.keySet()) {
        posted.computeIfPresent(
            List.of(rank, peer),
            (_, lent) -> MemorySegment.ofArray(new byte[(int) lent.byteSize()]).copyFrom(lent));
      }
    }
    sends.clear();
    receives.clear();
  }

  private void begin(Runnable whenMoved) {
    if (onCompletion != null || !gpu.isIdle()) {
      throw new IllegalStateException("an operation started before earlier work was complete");
    }
    onCompletion = whenMoved;
    synchronized (posted) {
      sends.forEach((peer, source) -> posted.put(List.of(rank, peer), source));
    }
  }

  private boolean take(int peer, MemorySegment target) {
    MemorySegment source = posted.remove(List.of(peer, rank));
    if (source != null && source.byteSize() != target.byteSize()) {
      throw new CclException(
          "a send of " + source.byteSize() + " bytes met a receive of " + target.byteSize());
    }
    if (source != null) {
      target.copyFrom(source);
    }
    return source != null;
  }

  private void reduce(
      RankDevice<?> device, ReduceOp op, MemorySegment blocks, MemorySegment result, long count) {
    if (size > 1) {
      device.fold(op, HostMemory.of(result), 0, HostMemory.of(blocks), 0, size, count);
      return;
    }
    result.copyFrom(blocks);
    if (op.combiner() != op) {
      device.finish(op, HostMemory.of(result), 0, count, 1);
    }
  }

  private MemorySegment range(DeviceMemory memory, long offset, long bytes) {
    return memory instanceof HostMemory host
        ? host.segment().asSlice(offset, bytes)
        : gpu.hostView(memory, offset, bytes);
  }

  private int checked(int peer, long bytes) {
    if (peer == rank || bytes < 1) {
      throw new IllegalArgumentException(
          "rank " + rank + " exchanges " + bytes + " bytes with rank " + peer);
    }
    return peer;
  }

  private static void post(Map<Integer, MemorySegment> side, int peer, MemorySegment range) {
    if (side.put(peer, range) != null) {
      throw new IllegalArgumentException("two transfers for rank " + peer + " in one exchange");
    }
  }
}
