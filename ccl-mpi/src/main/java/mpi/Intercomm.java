package mpi;

/** A communicator between two groups, which is not supported: the only instance is null. */
@SuppressWarnings("DoNotCallSuggester")
public final class Intercomm extends Comm {
  private Intercomm() {
    super(null);
  }

  /** Returns a null communicator, as in any process that was not spawned. */
  public static Intercomm getParent() throws MPIException {
    return new Intercomm();
  }

  /** Not supported. */
  @Override
  public Intercomm clone() {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  @Override
  public Intercomm dup() {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  @Override
  public Intercomm iDup() {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  @Override
  public Intercomm dupWithInfo(Info info) {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  public int getRemoteSize() throws MPIException {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  public Group getRemoteGroup() throws MPIException {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  public Intracomm merge(boolean high) throws MPIException {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  public int Remote_size() throws MPIException {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  public Group Remote_group() throws MPIException {
    throw Checks.noIntercommunicators();
  }

  /** Not supported. */
  public Intracomm Merge(boolean high) throws MPIException {
    throw Checks.noIntercommunicators();
  }
}
