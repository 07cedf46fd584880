package io.ccl.backend.aeron;

/** Waits for the backend's threads. */
final class Threads {
  private Threads() {}

  /** Returns once the thread has ended. An interrupt stays pending. */
  static void join(Thread thread) {
    boolean interrupted = Thread.interrupted();
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
