package mpi;

/** An object that a program can make null when it no longer needs it. */
public interface Freeable {
  /** Makes the object null, and releases what it holds. */
  void free() throws MPIException;
}
