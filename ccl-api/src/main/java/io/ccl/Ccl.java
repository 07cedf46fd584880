package io.ccl;

import io.ccl.internal.CclRuntime;
import io.ccl.internal.Runtimes;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Joins a job as one rank, or runs several ranks as threads.
 *
 * {@snippet :
 * try (Communicator world = Ccl.join()) {
 *   float[] gradient = {world.rank(), 1};
 *   world.allReduce(gradient, ReduceOp.SUM);
 * }
 * }
 */
public final class Ccl {
  private Ccl() {}

  /** Joins the job that the environment describes, or makes a world of one if there is none. */
  public static Communicator join() {
    return join(CclOptions.builder().build());
  }

  /**
   * Joins a job, and returns once all of its ranks have.
   *
   * @throws IllegalArgumentException if a setting is wrong
   * @throws CclException if the backend cannot run here, or the rendezvous fails
   */
  public static Communicator join(CclOptions options) {
    return new Communicator(Runtimes.get().join(options));
  }

  /** Runs ranks as threads of this JVM, with default options. */
  public static void run(int ranks, Consumer<Communicator> body) {
    run(ranks, CclOptions.builder().build(), body);
  }

  /**
   * Runs the body once per rank, each on a new thread, and returns when all have ended. A rank that
   * throws aborts the others; the first failure is rethrown as it is, with the others suppressed.
   * The settings for rank, world size and rendezvous are ignored.
   */
  public static void run(int ranks, CclOptions options, Consumer<Communicator> body) {
    Objects.requireNonNull(body, "body");
    if (ranks < 1 || ranks > CclRuntime.MAX_RANKS) {
      throw new IllegalArgumentException(
          "ranks is " + ranks + ", but must be from 1 to " + CclRuntime.MAX_RANKS);
    }
    Runtimes.get().run(ranks, options, engine -> body.accept(new Communicator(engine)));
  }
}
