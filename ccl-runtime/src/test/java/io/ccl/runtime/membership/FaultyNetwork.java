package io.ccl.runtime.membership;

import io.ccl.runtime.net.ControlLock;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlPlane;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.PeerLoss;
import io.ccl.runtime.net.Roster;
import io.ccl.spi.Settings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Control planes whose links deliver in a seeded order, and on which ranks die or are partitioned
 * after a given number of deliveries. What was in flight may then be lost.
 */
final class FaultyNetwork implements AutoCloseable {
  final List<Job> jobs = new ArrayList<>();
  private final ControlLock lock = new ControlLock();
  private final int size;
  private final Random random;
  private final ControlPlane.Listener[] listeners;
  private final List<ArrayDeque<Runnable>> links = new ArrayList<>();
  private final BitSet watching = new BitSet();
  private final BitSet told = new BitSet();
  private final PeerLoss[] broken;
  private final List<Map.Entry<Integer, Runnable>> faults = new ArrayList<>();
  private final Thread deliverer = Thread.ofPlatform().daemon().unstarted(this::deliver);
  private int deliveries;

  FaultyNetwork(int size, long seed) {
    this.size = size;
    this.random = new Random(seed);
    this.listeners = new ControlPlane.Listener[size];
    this.broken = new PeerLoss[size * size];
    while (links.size() < size * size) {
      links.add(new ArrayDeque<>());
    }
    Settings settings = ControlRanks.settings(ControlRanks.options().build(), Map.of());
    InetSocketAddress nowhere = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    Roster.Entry entry = new Roster.Entry(0, 0, 0, "host", 1, nowhere);
    JobDirectory directory =
        new JobDirectory(new Roster(seed, Collections.nCopies(size, entry)), null);
    for (int rank = 0; rank < size; rank++) {
      jobs.add(
          new Job(
              rank, null, directory, new End(rank), null, FailurePolicy.of(settings), settings));
    }
  }

  void kill(int afterDeliveries, int victim) {
    BitSet alone = new BitSet();
    alone.set(victim);
    faults.add(Map.entry(afterDeliveries, () -> sever(alone, FailureCause.Kind.DEATH)));
  }

  void partition(int afterDeliveries, BitSet side) {
    faults.add(Map.entry(afterDeliveries, () -> sever(side, FailureCause.Kind.SILENCE)));
  }

  void start() {
    deliverer.start();
  }

  /** Returns whether all faults are over and nothing is in flight, at a moment that suits. */
  boolean isQuietAnd(BooleanSupplier condition) {
    try (var _ = lock.hold()) {
      if (links.stream().allMatch(ArrayDeque::isEmpty) && condition.getAsBoolean()) {
        deliveries = Integer.MAX_VALUE / 2;
        return faults.isEmpty();
      }
      return false;
    }
  }

  @Override
  public void close() throws InterruptedException {
    deliverer.interrupt();
    deliverer.join();
  }

  /** A victim runs on as if all others were silent, so that its thread ends. */
  private void sever(BitSet side, FailureCause.Kind asSeenByOthers) {
    for (int from = 0; from < size; from++) {
      for (int to = 0; to < size; to++) {
        int link = from * size + to;
        if (side.get(from) != side.get(to) && broken[link] == null) {
          broken[link] =
              new PeerLoss(side.get(from) ? asSeenByOthers : FailureCause.Kind.SILENCE, "is gone");
          while (!links.get(link).isEmpty() && random.nextBoolean()) {
            links.get(link).removeLast();
          }
          tellIfBroken(from, to);
        }
      }
    }
  }

  private void tellIfBroken(int from, int to) {
    int link = from * size + to;
    if (broken[link] != null && watching.get(link) && !told.get(link)) {
      told.set(link);
      links.get(link).add(() -> listeners[to].lost(from, broken[link]));
    }
  }

  private void deliver() {
    while (!Thread.currentThread().isInterrupted()) {
      try (var _ = lock.hold()) {
        for (var fault : List.copyOf(faults)) {
          if (fault.getKey() <= deliveries) {
            faults.remove(fault);
            fault.getValue().run();
          }
        }
        var busy = links.stream().filter(link -> !link.isEmpty()).toList();
        if (!busy.isEmpty()) {
          deliveries++;
          busy.get(random.nextInt(busy.size())).removeFirst().run();
        }
      }
      LockSupport.parkNanos(20_000);
    }
  }

  private final class End implements ControlPlane {
    private final int rank;

    End(int rank) {
      this.rank = rank;
    }

    @Override
    public ControlLock lock() {
      return lock;
    }

    @Override
    public void start(Listener listener) {
      listeners[rank] = listener;
    }

    @Override
    public void send(int to, long communicator, ControlMessage message) {
      watch(to);
      if (broken[rank * size + to] == null) {
        links.get(rank * size + to).add(() -> listeners[to].received(rank, communicator, message));
      }
    }

    @Override
    public void watch(int other) {
      watching.set(other * size + rank);
      tellIfBroken(other, rank);
    }

    @Override
    public void expel(int other) {
      for (int link : new int[] {rank * size + other, other * size + rank}) {
        broken[link] =
            broken[link] == null ? new PeerLoss(FailureCause.Kind.SILENCE, "is out") : broken[link];
      }
      links.get(other * size + rank).clear();
      tellIfBroken(rank, other);
    }

    @Override
    public void close(boolean patient) {}
  }
}
