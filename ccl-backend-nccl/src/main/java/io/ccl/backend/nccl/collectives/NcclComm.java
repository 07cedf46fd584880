package io.ccl.backend.nccl.collectives;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl.CclException;
import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.binding.NcclAbi;
import io.ccl.backend.nccl.cuda.CudaRank;
import io.ccl.backend.nccl.cuda.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking NCCL communicator. After each {@link #issue}, wait for {@link #isReady}: until
 * then NCCL accepts no other call, and the work may not be on its stream yet.
 */
final class NcclComm {
  private static final System.Logger LOG = System.getLogger(NcclComm.class.getName());

  private static final Duration MAX_WAIT_FOR_DESTROY = Duration.ofSeconds(2);

  final Nccl nccl;
  final CudaRank rank;
  final Reductions reductions = new Reductions(this);
  private final Gpu gpu;
  private final @Nullable ExecutorService callThread;
  private final MemorySegment handle = Arena.ofAuto().allocate(JAVA_LONG);
  private final MemorySegment state = Arena.ofAuto().allocate(JAVA_INT);
  private @Nullable Runnable calls;
  private final IntSupplier makeCalls = this::makeCalls;
  // The child of an unfinished split. NCCL may still write its handle, and only aborting this
  // communicator stops that.
  private @Nullable NcclComm pendingChild;

  private boolean finishing;
  private boolean finished;

  private NcclComm(Nccl nccl, CudaRank rank) {
    this.nccl = nccl;
    this.rank = rank;
    this.gpu = rank.gpu();
    this.callThread =
        nccl.version() >= NcclAbi.CALLS_OUTLIVE_THREADS
            ? null
            : Executors.newSingleThreadExecutor(
                Thread.ofPlatform().name("ccl-nccl").daemon().factory());
  }

  /**
   * Creates a communicator with the other ranks. {@code pause} waits briefly, and throws to give
   * up.
   */
  static NcclComm open(
      Nccl nccl, CudaRank rank, byte[] uniqueId, int index, int size, Runnable pause) {
    NcclComm communicator = new NcclComm(nccl, rank);
    try {
      communicator.issue(() -> nccl.init(communicator.handle.address(), size, uniqueId, index));
      await(communicator::isReady, pause);
      return communicator;
    } catch (Throwable e) {
      communicator.close();
      throw e;
    }
  }

  /** Returns this rank's child. If it throws, this communicator must be closed. */
  NcclComm split(int color, int key, Runnable pause) {
    NcclComm child = new NcclComm(nccl, rank);
    pendingChild = child;
    issue(() -> nccl.split(handle(), color, key, child.handle.address()));
    await(() -> isReady() && child.handle() != 0 && child.isReady(), pause);
    pendingChild = null;
    return child;
  }

  long handle() {
    return handle.get(JAVA_LONG, 0);
  }

  /** Runs NCCL calls on one OS thread, with the GPU's context current. */
  void issue(Runnable calls) {
    this.calls = calls;
    var _ = callThread == null ? gpu.call(makeCalls) : gpu.callOn(callThread, makeCalls);
  }

  /**
   * Returns whether everything issued has been enqueued on its stream, or throws if NCCL has
   * failed.
   */
  boolean isReady() {
    return nccl.isReady(handle(), state);
  }

  /** Finishes the communicator's work without blocking, and returns whether that is done. */
  boolean finish() {
    if (!finishing) {
      finishing = true;
      issue(() -> nccl.finish(handle()));
    }
    finished = finished || isReady();
    return finished;
  }

  /** Frees the communicator. Unless it has finished, that drops what is still being sent. */
  void close() {
    try {
      if (handle() != 0 && rank.contextExists()) {
        if (finished) {
          destroy(handle());
        } else {
          issue(() -> nccl.abort(handle()));
        }
      }
    } catch (CclException e) {
      LOG.log(System.Logger.Level.WARNING, "NCCL could not free a communicator", e);
    } finally {
      handle.set(JAVA_LONG, 0, 0);
      if (callThread != null) {
        callThread.shutdown();
      }
      if (pendingChild != null) {
        pendingChild.close();
      }
    }
  }

  /**
   * NCCL may wait for this host's other ranks to close too, and cannot be stopped. So another
   * thread destroys, and is left to it if it takes long.
   */
  private void destroy(long comm) {
    Gpu retained = gpu.retain();
    Runnable destroy =
        () -> {
          try {
            var _ =
                retained.call(
                    () -> {
                      nccl.destroy(comm);
                      return 0;
                    });
          } catch (CclException e) {
            LOG.log(System.Logger.Level.WARNING, "NCCL could not free a communicator", e);
          } finally {
            retained.close();
          }
        };
    try {
      var _ =
          Thread.ofPlatform()
              .name("ccl-nccl-destroy")
              .daemon()
              .start(destroy)
              .join(MAX_WAIT_FOR_DESTROY);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private int makeCalls() {
    Objects.requireNonNull(calls).run();
    return 0;
  }

  private static void await(BooleanSupplier condition, Runnable pause) {
    while (!condition.getAsBoolean()) {
      pause.run();
    }
  }
}
