package io.ccl.testkit.wrappers;

import io.ccl.CclException;
import io.ccl.ReduceOp;
import io.ccl.spi.Backend;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Implements the fragmenting, delaying and failing transports of {@link
 * io.ccl.testkit.TestBackends}.
 */
public final class Wrappers {
  private Wrappers() {}

  public static Backend trickling(Backend backend) {
    return new WrappedBackend(backend, (_, transport) -> new Trickling(transport));
  }

  public static Backend delaying(Backend backend, long maxNanos, long seed) {
    return new WrappedBackend(
        backend,
        (context, transport) ->
            new Delaying(transport, maxNanos, new SplittableRandom(seed + context.rank())));
  }

  public static Backend failing(Backend backend, int rank, long afterBytes) {
    AtomicLong bytesUntilFailure = new AtomicLong(afterBytes);
    return new WrappedBackend(
        backend,
        (context, transport) ->
            context.rank() == rank ? new Failing(transport, bytesUntilFailure) : transport);
  }

  private static final class Trickling extends ForwardingTransport {
    Trickling(RankTransport inner) {
      super(inner);
    }

    @Override
    public long trySend(
        Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
      return super.trySend(lane, peer, stamp, source, offset, Math.min(bytes, GRANULE));
    }
  }

  /** Pretends, for random intervals, that nothing can be sent and nothing has arrived. */
  private static final class Delaying extends ForwardingTransport {
    private final RankTransport inner;
    private final long maxNanos;
    private final SplittableRandom random;
    private long resumeAt = System.nanoTime();
    private boolean closed;

    Delaying(RankTransport inner, long maxNanos, SplittableRandom random) {
      super(inner);
      this.inner = inner;
      this.maxNanos = maxNanos;
      this.random = random;
    }

    @Override
    public long trySend(
        Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
      return isPaused() ? 0 : moved(super.trySend(lane, peer, stamp, source, offset, bytes));
    }

    @Override
    public long tryReceive(Lane lane, int peer, FragmentSink sink) {
      return isPaused() ? 0 : moved(super.tryReceive(lane, peer, sink));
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
      return isPaused()
          ? Shortcut.WAITING
          : inner.tryReduceInPlace(peer, stamp, device, op, memory, offset, bytes);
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
      return isPaused()
          ? Shortcut.WAITING
          : inner.tryAllReduceInPlace(
              peers, stamp, device, op, memory, offset, bytes, shardStart, shardBytes);
    }

    @Override
    public Shortcut tryReceiveWithHelp(
        int peer,
        long stamp,
        RankDevice<?> device,
        @Nullable ReduceOp op,
        HostMemory target,
        long targetOffset,
        HostMemory operand,
        long operandOffset,
        long bytes) {
      return isPaused()
          ? Shortcut.WAITING
          : inner.tryReceiveWithHelp(
              peer, stamp, device, op, target, targetOffset, operand, operandOffset, bytes);
    }

    @Override
    public void close() {
      closed = true;
      super.close();
    }

    private boolean isPaused() {
      return !closed && System.nanoTime() - resumeAt < 0;
    }

    private long moved(long bytes) {
      if (bytes > 0 && random.nextBoolean()) {
        resumeAt = System.nanoTime() + random.nextLong(maxNanos);
      }
      return bytes;
    }
  }

  private static final class Failing extends ForwardingTransport {
    private final AtomicLong bytesUntilFailure;

    Failing(RankTransport inner, AtomicLong bytesUntilFailure) {
      super(inner);
      this.bytesUntilFailure = bytesUntilFailure;
    }

    @Override
    public long trySend(
        Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes) {
      if (bytesUntilFailure.get() <= 0) {
        throw new CclException("injected fault: this rank's transport was made to fail");
      }
      long taken = super.trySend(lane, peer, stamp, source, offset, bytes);
      bytesUntilFailure.addAndGet(-taken);
      return taken;
    }
  }
}
