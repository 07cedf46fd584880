package mpi;

import org.jspecify.annotations.Nullable;

/**
 * The root of {@link Comm}'s class hierarchy, which holds its context. The classes between the two
 * each add one family of MPI's calls.
 */
abstract class CommHandle {
  private volatile @Nullable Context context;

  /** A null context makes a null communicator. */
  CommHandle(@Nullable Context context) {
    this.context = context;
  }

  final Context context() {
    Context current = context;
    if (current == null) {
      current = openOnce();
    }
    Job.noteThread();
    return current;
  }

  private synchronized Context openOnce() {
    Context current = context;
    if (current == null) {
      current = open();
      context = current;
    }
    return current;
  }

  /** Returns the context of a communicator that gets it at its first use. */
  Context open() {
    throw new MPIException(
        MPI.ERR_COMM, "the communicator is null: it was freed, or this rank is not a member of it");
  }

  final boolean hasContext() {
    return context != null;
  }

  final void dropContext() {
    context = null;
  }

  final Region region(@Nullable Object buffer, int offset, int count, Datatype type) {
    try {
      return Region.of(buffer, offset, count, type);
    } catch (RuntimeException e) {
      throw context().raise(e);
    }
  }

  final TypedBuffer typed(@Nullable Object buffer, int offset, Datatype type) {
    return new TypedBuffer(context(), buffer, offset, type);
  }
}
