package io.ccl.tests.conformance;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.Backend;
import io.ccl.spi.Collective;
import io.ccl.spi.Group;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** A backend that is correct except for one flaw, or entirely correct if the flaw is null. */
final class FlawedBackend implements Backend, AutoCloseable {
  private final Flaw flaw;
  private final boolean locking;
  private final Queue<AutoCloseable> leaked = new ConcurrentLinkedQueue<>();

  FlawedBackend(Flaw flaw) {
    this(flaw, false);
  }

  FlawedBackend(Flaw flaw, boolean locking) {
    this.flaw = flaw;
    this.locking = locking;
  }

  @Override
  public String name() {
    return "flawed";
  }

  boolean hasNatives() {
    return flaw != null && flaw.rule.startsWith("N");
  }

  @Override
  public RankBackend open(RankContext context) {
    leak();
    HostDevices devices = new HostDevices();
    return new RankBackend() {
      @Override
      public <T> RankDevice<T> device(DataType<T> type) {
        return new FlawedDevice<>(devices.device(type), flaw);
      }

      @Override
      public RankTransport connect(Group group) {
        RankTransport transport =
            FlawedRingTransport.FLAWS.contains(flaw)
                ? new FlawedRingTransport(group, flaw)
                : new FlawedTransport(group, flaw);
        return locking ? new LockingTransport(group, transport) : transport;
      }

      @Override
      public Optional<NativeCollectives> nativeCollectives(Group group) {
        return hasNatives() ? Optional.of(new FlawedCollectives(group)) : Optional.empty();
      }

      @Override
      public void close() {}
    };
  }

  /** Releases what the flaw leaked, so that it does not affect other tests. */
  @Override
  public void close() throws Exception {
    for (AutoCloseable resource : leaked) {
      resource.close();
    }
  }

  @SuppressWarnings("MustBeClosedChecker") // That is the flaw.
  private void leak() {
    Path anyFile = Path.of(System.getProperty("java.home"), "release");
    try {
      if (flaw == Flaw.LEAKED_THREAD) {
        ExecutorService executor = Executors.newSingleThreadExecutor();
        executor.execute(() -> {});
        leaked.add(executor);
      } else if (flaw == Flaw.LEAKED_DESCRIPTOR) {
        leaked.add(FileChannel.open(anyFile));
      } else if (flaw == Flaw.LEAKED_MAPPING) {
        try (FileChannel file = FileChannel.open(anyFile)) {
          Arena arena = Arena.ofShared();
          file.map(FileChannel.MapMode.READ_ONLY, 0, 1, arena);
          leaked.add(arena);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private final class FlawedCollectives extends FakeGpuCollectives {
    private final int size;

    FlawedCollectives(Group group) {
      super(new FakeGpu(), group);
      this.size = group.size();
    }

    @Override
    public boolean accepts(Collective collective, DataType<?> type, ReduceOp op, long count) {
      return super.accepts(collective, type, op, count)
          && !(flaw == Flaw.ANSWER_DEPENDS_ON_RANK && rank == 2 && count == 1);
    }

    @Override
    int blockFor(int peer) {
      return flaw == Flaw.ROTATED_BLOCKS ? (peer + 1) % size : peer;
    }

    @Override
    public void close() {
      while (flaw == Flaw.IGNORED_ABORT && !isDone() && !Thread.currentThread().isInterrupted()) {
        LockSupport.parkNanos(1_000_000);
      }
      super.close();
    }
  }
}
