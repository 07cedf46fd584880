package io.ccl.stress.rank;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.stress.rank.Event.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank in one trial. It makes seeded calls until told to stop, and shrinks or reconfigures on
 * failure.
 */
final class ChaosJob {
  private static final int CALLS_BETWEEN_STOP_CHECKS = 8;
  private static final Duration THREADS_END_WITHIN = Duration.ofSeconds(10);

  private final CclOptions options;
  private final long seed;
  private final int mismatchAt;
  private final boolean opensChildren;
  private final Thread thread = Thread.ofPlatform().name("job").daemon().unstarted(this::run);
  private final List<Communicator> opened = new ArrayList<>();
  private volatile @Nullable Communicator first;
  private volatile boolean stopping;
  private volatile boolean quitting;
  private volatile boolean heapFilled;
  private volatile int[] members = {};
  private boolean announced;
  private long collectives;

  /**
   * Prepares a job.
   *
   * @param mismatchAt the number of the collective in which this rank disagrees with the others, or
   *     -1
   * @param opensChildren whether it keeps splitting the world, which takes new files and
   *     connections
   */
  ChaosJob(CclOptions options, long seed, int mismatchAt, boolean opensChildren) {
    this.opensChildren = opensChildren;
    this.options = options;
    this.seed = seed;
    this.mismatchAt = mismatchAt;
  }

  void start() {
    UserSum.setThrowing(false);
    // Call it once now, since linking it later would need heap.
    Shortages.awaitFreeHeap();
    thread.start();
  }

  /**
   * Executes a command of the driver. For a shortage, the second word is its length in nanoseconds.
   */
  void execute(String[] command) throws Throwable {
    quitting |= List.of("interrupt", "abort", "close", "throwing-callback").contains(command[0]);
    switch (command[0]) {
      case "stop" -> {
        stopping = true;
        return;
      }
      case "interrupt" -> thread.interrupt();
      case "abort" -> Objects.requireNonNull(first).abort("told to");
      case "close" -> close(Objects.requireNonNull(first));
      case "throwing-callback" -> UserSum.setThrowing(true);
      case "full-heap" -> {
        heapFilled = true;
        Shortages.fillHeap(Long.parseLong(command[1]));
      }
      case "no-descriptors" -> Shortages.takeDescriptors(Long.parseLong(command[1]));
      case "control-closed" -> ControlSockets.breakAll(false);
      case "control-reset" -> ControlSockets.breakAll(true);
      default -> throw new IllegalArgumentException("no such command: " + command[0]);
    }
    Event.report(Kind.INJECTED, "");
  }

  private void run() {
    try {
      Event.report(Kind.JOINING, "");
      try {
        workAndShrink(Ccl.join(options));
      } catch (CclException e) {
        reportFailure(e);
      } catch (IllegalStateException closed) {
        if (!quitting) {
          throw closed;
        }
        reportFailure(closed);
      }
      opened.reversed().forEach(this::close);
      Thread.interrupted();
      Event.report(Kind.CLOSED, lingeringThreads());
    } catch (Throwable e) {
      e.printStackTrace();
      Event.report(Kind.BROKEN, e);
    }
  }

  private void workAndShrink(Communicator joined) {
    first = joined;
    Communicator world = joined;
    while (true) {
      opened.add(world);
      try {
        work(world, joined.rank());
        Event.report(Kind.FINISHED, Arrays.toString(members));
        return;
      } catch (OutOfMemoryError e) {
        Shortages.awaitFreeHeap();
        if (!heapFilled) {
          throw e;
        }
        // The error may have struck between two calls, where ccl does not see it.
        world.abort(e.toString());
        reportFailure(e);
        return;
      } catch (CclException e) {
        Shortages.awaitFreeHeap();
        reportFailure(e);
        if (quitting || heapFilled || e instanceof MismatchException) {
          return;
        }
      } catch (Exception e) {
        if (!UserSum.threw(e)) {
          throw e;
        }
        reportFailure(e);
        return;
      }
      try {
        world = seed % 2 == 0 ? world.shrink() : world.reconfigure(1);
      } catch (CclException e) {
        Event.report(Kind.EXCLUDED, e);
        return;
      }
    }
  }

  private void work(Communicator world, int firstRank) {
    boolean shrunk = opened.size() > 1;
    members = shrunk ? new int[0] : IntStream.range(0, world.size()).toArray();
    if (shrunk) {
      int[] gathered = new int[world.size()];
      world.allGather(DeviceBuffer.wrap(new int[] {firstRank}), DeviceBuffer.wrap(gathered));
      members = gathered;
    }
    SplittableRandom shared = new SplittableRandom(seed + Arrays.hashCode(members));
    SplittableRandom own = new SplittableRandom(seed + firstRank + 1);
    try (CheckedCalls workload = new CheckedCalls(world, own.nextBoolean())) {
      do {
        for (int i = 0; i < CALLS_BETWEEN_STOP_CHECKS; i++) {
          RandomCall call = RandomCall.draw(shared, world.size());
          boolean disagrees =
              call.operation() != CallKind.SEND_RECEIVE && collectives++ == mismatchAt;
          workload.make(disagrees ? call.disagreeing(own, world.size()) : call);
        }
        if (opensChildren) {
          try (Communicator child =
                  world.split(0, shared.nextBoolean() ? -world.rank() : world.rank());
              CheckedCalls inChild = new CheckedCalls(child, own.nextBoolean())) {
            inChild.make(RandomCall.draw(shared, child.size()));
          }
        }
        CheckedServices.run(world, shared.nextInt());
        announce();
      } while (world.allReduce(stopping ? 1 : 0, ReduceOp.MIN) == 0);
    }
  }

  private void announce() {
    if (!announced) {
      announced = true;
      Event.report(Kind.RUNNING, "");
    }
  }

  private void close(Communicator world) {
    try {
      world.close();
    } catch (CclException e) {
      reportFailure(e);
    }
  }

  private void reportFailure(Throwable e) {
    int blamed =
        e instanceof PeerFailedException peer && peer.rank() < members.length
            ? members[peer.rank()]
            : -1;
    Event.report(Kind.FAILED, e.getClass().getSimpleName() + " " + blamed + " " + e.getMessage());
  }

  /** Returns the threads that the library started and that do not end. */
  private String lingeringThreads() throws InterruptedException {
    List<String> names = new ArrayList<>();
    for (Thread other : Thread.getAllStackTraces().keySet()) {
      boolean ours = other.equals(thread) || other.getName().equals("main");
      if (!ours
          && Objects.equals(other.getThreadGroup(), thread.getThreadGroup())
          && !other.join(THREADS_END_WITHIN)) {
        names.add(other.getName());
      }
    }
    return String.join(", ", names);
  }
}
