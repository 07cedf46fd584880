package io.ccl.backend.nccl.cuda;

/**
 * Keeps frees apart from kernels that wait for a peer, throughout the process. A free waits for
 * every kernel of the context, which ranks on one card share. If that kernel's peer is the thread
 * that frees, neither ends.
 */
public final class PeerWaits {
  private static final Object LOCK = new Object();
  private static int kernels;
  private static int frees;

  private PeerWaits() {}

  /** Announces such a kernel, once the frees that have begun are over. They need no peer. */
  public static void begin() {
    boolean interrupted = false;
    synchronized (LOCK) {
      kernels++;
      while (frees > 0) {
        try {
          LOCK.wait();
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Undoes one {@link #begin}. */
  public static void end() {
    synchronized (LOCK) {
      kernels--;
    }
  }

  /** Returns whether a free may start. If so, the caller must call {@link #endFree} after it. */
  static boolean tryBeginFree() {
    synchronized (LOCK) {
      frees += kernels == 0 ? 1 : 0;
      return kernels == 0;
    }
  }

  static void endFree() {
    synchronized (LOCK) {
      frees--;
      LOCK.notifyAll();
    }
  }
}
