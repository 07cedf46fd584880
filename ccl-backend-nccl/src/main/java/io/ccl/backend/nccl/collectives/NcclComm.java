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
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking NCCL communicator. After each {@link #issue} it takes no other call, and its
 * stream says nothing, until {@link #isReady}.
 */
final class NcclComm {
  private static final System.Logger LOG = System.getLogger(NcclComm.class.getName());

  final Nccl nccl;
  final CudaRank rank;
  private final Gpu card;
  private final @Nullable ExecutorService home;
  private final MemorySegment handle = Arena.ofAuto().allocate(JAVA_LONG);
  private final MemorySegment state = Arena.ofAuto().allocate(JAVA_INT);
  private @Nullable Runnable calls;
  private final IntSupplier makeCalls = this::makeCalls;
  // A child that NCCL may still be writing to, which only this one's abort can stop.
  private @Nullable NcclComm unborn;

  private NcclComm(Nccl nccl, CudaRank rank) {
    this.nccl = nccl;
    this.rank = rank;
    this.card = rank.card();
    this.home =
        nccl.version() >= NcclAbi.CALLS_OUTLIVE_THREADS
            ? null
            : Executors.newSingleThreadExecutor(
                Thread.ofPlatform().name("ccl-nccl").daemon().factory());
  }

  /** Joins the other ranks; {@code pause} waits a moment, and throws when it is time to give up. */
  static NcclComm open(
      Nccl nccl, CudaRank rank, byte[] uniqueId, int index, int size, Runnable pause) {
    NcclComm channel = new NcclComm(nccl, rank);
    try {
      channel.issue(() -> nccl.init(channel.handle.address(), size, uniqueId, index));
      await(channel::isReady, pause);
      return channel;
    } catch (Throwable e) {
      channel.abort();
      throw e;
    }
  }

  /** Returns this rank's child, or null for no colour. If it throws, this one must be aborted. */
  @Nullable NcclComm split(int color, int key, Runnable pause) {
    NcclComm child = new NcclComm(nccl, rank);
    unborn = child;
    issue(() -> nccl.split(handle(), color, key, child.handle.address()));
    await(this::isReady, pause);
    if (color == NcclAbi.NO_COLOR) {
      unborn = null;
      child.abort();
      return null;
    }
    await(() -> isReady() && child.handle() != 0 && child.isReady(), pause);
    unborn = null;
    return child;
  }

  long handle() {
    return handle.get(JAVA_LONG, 0);
  }

  /** Makes NCCL calls, all on one thread of the system and with the card's context current. */
  void issue(Runnable calls) {
    this.calls = calls;
    var _ = home == null ? card.call(makeCalls) : card.callOn(home, makeCalls);
  }

  /** Returns whether all that was issued is on its stream, or throws if NCCL has failed. */
  boolean isReady() {
    return nccl.isReady(handle(), state);
  }

  /** Frees it. NCCL's gentler ways to do so wait for the other ranks on this host. */
  void abort() {
    try {
      if (handle() != 0 && rank.contextExists()) {
        issue(() -> nccl.abort(handle()));
      }
    } catch (CclException e) {
      LOG.log(System.Logger.Level.WARNING, "NCCL could not free a communicator", e);
    } finally {
      handle.set(JAVA_LONG, 0, 0);
      if (home != null) {
        home.shutdown();
      }
      if (unborn != null) {
        unborn.abort();
      }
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
