package mpi;

/**
 * What a receive or a probe found. The fields, and the methods that start with a capital letter,
 * are mpiJava's.
 */
public final class Status {
  /** The rank that sent the message. */
  public int source;

  /** The message's tag. */
  public int tag;

  /** The request's position in the array, after a call that completes any or some of several. */
  public int index;

  /** The number of whole items that a receive stored. After a probe, use {@link #getCount}. */
  public int count;

  /** The message's bytes, or its number of objects. */
  long length;

  private boolean cancelled;

  /** Makes the status of no message. */
  public Status() {
    this(MPI.ANY_SOURCE, MPI.ANY_TAG, 0);
  }

  Status(int source, int tag, long length) {
    this.source = source;
    this.tag = tag;
    this.length = length;
  }

  static Status empty() {
    return new Status();
  }

  static Status fromNoProcess() {
    return new Status(MPI.PROC_NULL, MPI.ANY_TAG, 0);
  }

  /** Returns the rank that sent the message. */
  public int getSource() {
    return source;
  }

  /** Returns the message's tag. */
  public int getTag() {
    return tag;
  }

  /** Returns {@link MPI#SUCCESS}, since a call that fails throws. */
  public int getError() {
    return MPI.SUCCESS;
  }

  /** Returns {@link #index}. */
  public int getIndex() {
    return index;
  }

  /**
   * Returns the number of items in the message, or {@link MPI#UNDEFINED} if that is not a whole
   * number that an int can hold.
   */
  public int getCount(Datatype datatype) throws MPIException {
    long size = Datatype.layoutOf(datatype).size;
    if (size == 0) {
      return 0;
    }
    return length % size == 0 ? orUndefined(length / size) : MPI.UNDEFINED;
  }

  /** As {@link #getCount}, but counts the primitive elements within the items. */
  public int getElements(Datatype datatype) throws MPIException {
    return orUndefined(getElementsX(datatype).getCount());
  }

  /** As {@link #getElements}, for any number. */
  public Count getElementsX(Datatype datatype) throws MPIException {
    long elements = Datatype.layoutOf(datatype).elementsIn(length);
    return new Count(elements < 0 ? MPI.UNDEFINED : elements);
  }

  /** Sets the length, so that {@link #getElements} returns {@code count}. */
  public void setElements(Datatype datatype, int count) throws MPIException {
    setElementsX(datatype, new Count(count));
  }

  /** As {@link #setElements}, for any number. */
  public void setElementsX(Datatype datatype, Count count) throws MPIException {
    Checks.notNegative(count.getCount(), "the count", MPI.ERR_COUNT);
    length = Datatype.layoutOf(datatype).bytesOf(count.getCount());
  }

  /** Returns whether {@link Request#cancel} withdrew the receive. */
  public boolean isCancelled() throws MPIException {
    return cancelled;
  }

  /** Sets what {@link #isCancelled} returns. */
  public void setCancelled(boolean flag) throws MPIException {
    cancelled = flag;
  }

  /** mpiJava's name for {@link #getCount}. */
  public int Get_count(Datatype datatype) throws MPIException {
    return getCount(datatype);
  }

  /** mpiJava's name for {@link #getElements}. */
  public int Get_elements(Datatype datatype) throws MPIException {
    return getElements(datatype);
  }

  /** mpiJava's name for {@link #isCancelled}. */
  public boolean Test_cancelled() throws MPIException {
    return cancelled;
  }

  /** Does nothing: a status holds no resource. */
  public void free() {}

  private static int orUndefined(long count) {
    return count > Integer.MAX_VALUE ? MPI.UNDEFINED : (int) count;
  }
}
