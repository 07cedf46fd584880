package mpi;

import io.ccl.Ccl;
import io.ccl.Communicator;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What MPI keeps for the whole process, from {@code Init} to {@code Finalize}. */
final class Job {
  private static final Set<Context> OPEN = new LinkedHashSet<>();

  private static volatile @Nullable Context world;
  private static volatile boolean finalized;
  private static volatile boolean threaded;
  // Written before `world`, and read after it.
  private static @Nullable Thread mainThread;
  private static int threadLevel;

  private Job() {}

  static synchronized void start(int level) {
    if (world != null) {
      throw new MPIException(MPI.ERR_OTHER, "MPI.Init may be called only once in a process");
    }
    Communicator joined;
    try {
      joined = Ccl.join();
    } catch (RuntimeException e) {
      throw MPIException.from(e);
    }
    start(joined, level);
  }

  /** Starts on a communicator that has already joined its job. */
  static synchronized void start(Communicator joined, int level) {
    mainThread = Thread.currentThread();
    threadLevel = level;
    threaded = level == MPI.THREAD_MULTIPLE;
    world = open(joined, Group.firstRanks(joined.size()));
  }

  /** Closes every communicator, which delivers what this rank has sent. It waits for no more. */
  static void finish() {
    checkRunning();
    finalized = true;
    MPIException first = null;
    for (Context context : contexts().reversed()) {
      try {
        context.close();
      } catch (MPIException e) {
        first = first == null ? e : first;
      }
    }
    Detached.clear();
    PendingSends.clear();
    if (first != null) {
      throw first;
    }
  }

  /** Fails every communicator of this rank, so that no peer goes on waiting for it. */
  static void abort(String reason) {
    for (Context context : contexts()) {
      context.ccl.abort(reason);
    }
  }

  static Context world() {
    Context context = world;
    if (context == null) {
      throw new MPIException(MPI.ERR_OTHER, "MPI is not initialized: call MPI.Init first");
    }
    return context;
  }

  static void checkRunning() {
    if (finalized) {
      throw finalizedError();
    }
    world();
  }

  static MPIException finalizedError() {
    return new MPIException(MPI.ERR_OTHER, "MPI is finalized: no call may follow MPI.Finalize");
  }

  static boolean isInitialized() {
    return world != null;
  }

  static boolean isFinalized() {
    return finalized;
  }

  static int threadLevel() {
    return threadLevel;
  }

  @SuppressWarnings("ReferenceEquality")
  static boolean onMainThread() {
    return Thread.currentThread() == mainThread;
  }

  /** MPJ Express's programs use threads without asking, so a second thread's call allows them. */
  static void noteThread() {
    if (!onMainThread() && !threaded) {
      allowThreads();
    }
  }

  private static synchronized void allowThreads() {
    for (Context context : OPEN) {
      context.messages.allowConcurrentCalls();
    }
    threaded = true;
  }

  static synchronized Context open(Communicator communicator, int[] worldRanks) {
    Context context = new Context(communicator, worldRanks);
    if (threaded) {
      context.messages.allowConcurrentCalls();
    }
    OPEN.add(context);
    return context;
  }

  static synchronized void forget(Context context) {
    OPEN.remove(context);
  }

  private static synchronized List<Context> contexts() {
    return new ArrayList<>(OPEN);
  }
}
