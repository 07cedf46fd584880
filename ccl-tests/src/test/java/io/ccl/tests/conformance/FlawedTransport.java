package io.ccl.tests.conformance;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.ccl.CclException;
import io.ccl.ReduceOp;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** A transport over queues between threads, which is correct except for at most one flaw. */
final class FlawedTransport implements RankTransport {
  private static final int FRAGMENT_BYTES = 16 * 1024;
  private static final int WINDOW = 32;
  private static final int FAULT_INTERVAL = 50;

  private final Flaw flaw;
  private final int rank;
  private final Mesh mesh;
  private final Map<Link, Fragment> heldBack = new HashMap<>();
  private final Set<Link> flushedOnce = new HashSet<>();
  private final Set<Link> lending = new HashSet<>();
  private long fragments;

  private record Fragment(long stamp, MemorySegment bytes) {}

  private record Link(int from, int to, Lane lane) {}

  private record Mesh(Map<Link, Deque<Fragment>> queues, Set<Integer> closed) {
    Deque<Fragment> queue(Link link) {
      return queues.computeIfAbsent(link, _ -> new ConcurrentLinkedDeque<>());
    }
  }

  FlawedTransport(Group group, Flaw flaw) {
    this.flaw = flaw;
    this.rank = group.rank();
    this.mesh =
        group
            .shared(
                Mesh.class,
                () -> new Mesh(new ConcurrentHashMap<>(), ConcurrentHashMap.newKeySet()))
            .orElseThrow();
  }

  @Override
  public String name() {
    return "queues";
  }

  @Override
  public long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
    checkOpen(peer);
    Link link = new Link(rank, peer, lane);
    if (flaw == Flaw.LOAN_OUTLIVES_CLOSE
        && source.segment().isNative()
        && bytes >= 1 << 20
        && bytes < 1 << 21) {
      return lend(link, new Fragment(stamp, source.segment().asSlice(offset, bytes)));
    }
    while (flaw == Flaw.BLOCKING_SEND && isFull(link) && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(1_000_000);
    }
    if (isFull(link)) {
      return 0;
    }
    if (flaw == Flaw.ARRAYS_ONLY) {
      var _ = source.segment().heapBase().orElseThrow();
    }
    long taken =
        Math.min(
            flaw == Flaw.LENGTH_AS_INT ? Math.toIntExact(bytes) : bytes,
            flaw == Flaw.SPLIT_ELEMENT ? FRAGMENT_BYTES - 4 : FRAGMENT_BYTES);
    MemorySegment range =
        source.segment().asSlice(flaw == Flaw.IGNORED_SOURCE_OFFSET ? 0 : offset, taken);
    // The kit fills lanes with stamp 7. Copying all that into an unbounded queue would fill the
    // heap.
    boolean uncopied = flaw == Flaw.UNCOPIED_SOURCE || (flaw == Flaw.UNBOUNDED_QUEUE && stamp == 7);
    MemorySegment payload = uncopied ? range : MemorySegment.ofArray(range.toArray(JAVA_BYTE));
    enqueue(link, new Fragment(flaw == Flaw.SHORT_STAMP ? (int) stamp : stamp, payload));
    return taken;
  }

  @Override
  public long tryReceive(Lane lane, int peer, FragmentSink sink) {
    checkOpen(peer);

    Deque<Fragment> queue = mesh.queue(new Link(peer, rank, lane));
    Fragment next = queue.peek();
    if (next == null) {
      return 0;
    }
    long consumed;
    try {
      consumed = sink.accept(next.stamp, HostMemory.of(next.bytes), 0, next.bytes.byteSize());
    } catch (RuntimeException e) {
      if (flaw != Flaw.SWALLOWED_EXCEPTION) {
        throw e;
      }
      return 0;
    }
    synchronized (queue) {
      queue.remove();
      if (consumed < next.bytes.byteSize() && (flaw != Flaw.DISCARDED_REST || consumed == 0)) {
        queue.addFirst(new Fragment(next.stamp, next.bytes.asSlice(consumed)));
      }
    }
    return consumed;
  }

  /**
   * With FLUSH_LIES, the last fragment is sent only by the second flush, though the first returns
   * true.
   */
  @Override
  public boolean flush(Lane lane) {
    for (Link link : List.copyOf(heldBack.keySet())) {
      if (link.lane == lane && !flushedOnce.add(link)) {
        mesh.queue(link).add(heldBack.remove(link));
      }
    }
    return true;
  }

  @Override
  public Shortcut tryReduceInPlace(
      int peer,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory memory,
      long offset,
      long bytes) {
    return flaw == Flaw.EMPTY_SHORTCUT ? Shortcut.DONE : Shortcut.DECLINED;
  }

  @Override
  public Shortcut tryAllReduceInPlace(
      int[] peers,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory memory,
      long offset,
      long bytes,
      long shardStart,
      long shardBytes) {
    return flaw == Flaw.EMPTY_GROUP_SHORTCUT ? Shortcut.DONE : Shortcut.DECLINED;
  }

  @Override
  public Shortcut tryReceiveWithHelp(
      int peer,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory target,
      long targetOffset,
      HostMemory operand,
      long operandOffset,
      long bytes) {
    return flaw == Flaw.EMPTY_HELP ? Shortcut.DONE : Shortcut.DECLINED;
  }

  @Override
  public Optional<String> evidence(int peer) {
    boolean gone = mesh.closed.contains(peer);
    for (Lane lane : Lane.values()) {
      gone &= flaw == Flaw.EARLY_EVIDENCE || mesh.queue(new Link(peer, rank, lane)).isEmpty();
    }
    return gone ? Optional.of("it has closed") : Optional.empty();
  }

  @Override
  public void close() {
    if (flaw != Flaw.IGNORED_CLOSE) {
      mesh.closed.add(rank);
    }
    if (flaw == Flaw.CLOSE_LOSES_THE_TAIL) {
      mesh.queues.keySet().removeIf(link -> link.from == rank);
    }
  }

  private long lend(Link link, Fragment loan) {
    Deque<Fragment> queue = mesh.queue(link);
    if (lending.add(link)) {
      queue.add(loan);
    }
    synchronized (queue) {
      return queue.isEmpty() && lending.remove(link) ? loan.bytes.byteSize() : 0;
    }
  }

  private void enqueue(Link link, Fragment fragment) {
    Deque<Fragment> queue = mesh.queue(link);
    if (flaw == Flaw.FLUSH_LIES) {
      flushedOnce.remove(link);
      Optional.ofNullable(heldBack.put(link, fragment)).ifPresent(queue::add);
      return;
    }
    switch (++fragments % FAULT_INTERVAL == 0 ? flaw : null) {
      case DROPPED_FRAGMENT -> {}
      case REPEATED_FRAGMENT -> queue.addAll(List.of(fragment, fragment));
      case REORDERED_FRAGMENTS -> queue.addFirst(fragment);
      case CORRUPTED_FRAGMENT -> {
        long last = fragment.bytes.byteSize() - 1;
        fragment.bytes.set(JAVA_BYTE, last, (byte) (fragment.bytes.get(JAVA_BYTE, last) ^ 1));
        queue.add(fragment);
      }
      case null, default -> queue.add(fragment);
    }
  }

  private boolean isFull(Link link) {
    if (flaw == Flaw.LANES_SHARE_A_WINDOW) {
      return Stream.of(Lane.values())
          .anyMatch(lane -> mesh.queue(new Link(rank, link.to, lane)).size() >= WINDOW);
    }
    return flaw != Flaw.UNBOUNDED_QUEUE && mesh.queue(link).size() >= WINDOW;
  }

  private void checkOpen(int peer) {
    if (mesh.closed.contains(rank)) {
      throw new IllegalStateException("the transport is closed");
    }
    if (flaw == Flaw.BROKEN_LINK_THROWS && peer == 1 && mesh.closed.contains(peer)) {
      throw new CclException("rank 1 has gone");
    }
  }
}
