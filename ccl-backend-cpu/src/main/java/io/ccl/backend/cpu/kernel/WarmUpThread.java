package io.ccl.backend.cpu.kernel;

import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Clones kernels and gets them compiled, so that no call waits for that. The thread starts when
 * there is a task, and ends when there is none. A task that fails costs only speed.
 */
final class WarmUpThread implements Runnable {
  // Guarded by the class.
  private static final Queue<Runnable> TASKS = new ArrayDeque<>();
  private static boolean running;

  private WarmUpThread() {}

  /** On an {@code OutOfMemoryError} the caller goes on without the task, and may try again. */
  static synchronized void submit(Runnable task) {
    if (!running) {
      Thread thread =
          Thread.ofPlatform()
              .daemon()
              .name("ccl-kernel-warm-up")
              .inheritInheritableThreadLocals(false)
              .unstarted(new WarmUpThread());
      thread.start();
      running = true;
    }
    TASKS.add(task);
  }

  private static synchronized @Nullable Runnable next() {
    Runnable task = TASKS.poll();
    running = task != null;
    return task;
  }

  @Override
  public void run() {
    for (Runnable task = next(); task != null; task = next()) {
      try {
        task.run();
      } catch (Throwable e) {
        Vectors.log(System.Logger.Level.WARNING, "ccl could not prepare a faster kernel", e);
      }
    }
  }
}
