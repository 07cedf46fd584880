package mpi;

/**
 * What a failed call on a communicator does before it throws its {@link MPIException}. Until a
 * program sets a handler, a failed call only throws, which ends the job unless the program catches
 * it.
 */
public final class Errhandler {
  enum Scope {
    NOTHING,
    COMMUNICATOR,
    JOB
  }

  private final Scope aborts;

  Errhandler(Scope aborts) {
    this.aborts = aborts;
  }

  void handle(Context context, MPIException error) {
    String reason = "an MPI call failed under a fatal error handler: " + error.getMessage();
    if (aborts == Scope.JOB) {
      Job.abort(reason);
    } else if (aborts == Scope.COMMUNICATOR) {
      context.ccl.abort(reason);
    }
  }
}
