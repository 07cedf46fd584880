package mpi;

/** The version of the MPI standard that this API follows. */
public final class Version {
  Version() {}

  /** Returns {@link MPI#VERSION}. */
  public int getVersion() {
    return MPI.VERSION;
  }

  /** Returns {@link MPI#SUBVERSION}. */
  public int getSubVersion() {
    return MPI.SUBVERSION;
  }
}
