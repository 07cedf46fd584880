package mpi;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A persistent request: a send or a receive that can be started again each time it is completed.
 */
public final class Prequest extends Request {
  private final Context context;
  private volatile @Nullable Supplier<Operation> starter;

  Prequest(Context context, Supplier<Operation> starter) {
    super(null);
    this.context = context;
    this.starter = starter;
    context.retain();
  }

  /** Starts the call, on what its buffer holds now. */
  public void start() throws MPIException {
    Job.noteThread();
    Supplier<Operation> call = starter;
    Operation earlier = operation;
    if (call == null || (earlier != null && !earlier.isDone())) {
      throw context.raise(
          new MPIException(
              MPI.ERR_REQUEST,
              call == null
                  ? "the request was freed"
                  : "the request is still active: wait for it before starting it again"));
    }
    waitFor();
    operation = call.get();
  }

  /** Starts each of the requests, in order. */
  public static void startAll(Prequest[] requests) throws MPIException {
    for (Prequest request : requests) {
      request.start();
    }
  }

  @Override
  public void free() throws MPIException {
    super.free();
    if (starter != null) {
      starter = null;
      context.release();
    }
  }

  @Override
  public boolean isNull() {
    return starter == null;
  }

  /** mpiJava's name for {@link #start}. */
  public void Start() throws MPIException {
    start();
  }

  /** mpiJava's name for {@link #startAll}. */
  public static void Startall(Prequest[] requests) throws MPIException {
    startAll(requests);
  }
}
