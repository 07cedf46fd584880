package mpi;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A communicator: a group of ranks whose traffic is separate from all other.
 *
 * <p>A buffer is an array of primitives or an NIO buffer, direct or not. As in Open MPI, a call
 * starts at an NIO buffer's first element, and ignores its position, limit and byte order; {@link
 * MPI#slice(java.nio.ByteBuffer, int) MPI.slice} gives an offset. Contiguous data is not copied.
 *
 * <p>Methods that start with a capital letter are those of mpiJava 1.2 and MPJ Express.
 */
public class Comm extends MpiJavaMessageMethods implements Freeable, Cloneable {
  /** For {@link Intracomm#splitType}: the ranks of one host. */
  public static final int TYPE_SHARED = 0;

  private final Attributes attributes = new Attributes();
  private volatile String name = "";
  private volatile Info hints = new Info();
  private volatile @Nullable Request creation;

  /** The group that was passed to {@link Intracomm#Create}, if that made this communicator. */
  volatile @Nullable Group createdFrom;

  Comm(@Nullable Context context) {
    super(context);
  }

  /** Returns the number of ranks. */
  public final int getSize() throws MPIException {
    return context().size;
  }

  /** Returns this rank's number, from 0. */
  public final int getRank() throws MPIException {
    return context().rank;
  }

  /** Returns the ranks, as a group. */
  public final Group getGroup() throws MPIException {
    return new Group(context().worldRanks);
  }

  /**
   * Returns {@link MPI#IDENT}, {@link MPI#CONGRUENT}, {@link MPI#SIMILAR} or {@link MPI#UNEQUAL}.
   */
  @SuppressWarnings("ReferenceEquality")
  public static int compare(Comm comm1, Comm comm2) throws MPIException {
    int groups = Group.compare(comm1.getGroup(), comm2.getGroup());
    return groups == MPI.IDENT && comm1.context() != comm2.context() ? MPI.CONGRUENT : groups;
  }

  /** As {@link #dup}. */
  @Override
  public Comm clone() {
    return dup();
  }

  /** Returns a communicator with the same ranks, topology and attributes. All ranks call it. */
  public Comm dup() throws MPIException {
    return inherit(new Intracomm(context().duplicate()));
  }

  /**
   * As {@link #dup}. Unlike MPI's call, it waits for the other ranks, so the new communicator's
   * {@link #getRequest} is already complete.
   */
  public Comm iDup() throws MPIException {
    Comm copy = dup();
    copy.creation = new Request(Operation.done(copy.context(), Status.empty()));
    return copy;
  }

  /** As {@link #dup}, with other hints. */
  public Comm dupWithInfo(Info info) throws MPIException {
    Comm copy = dup();
    copy.hints = info.isNull() ? new Info() : info.dup();
    return copy;
  }

  /** Returns the request of the {@link #iDup} that made this communicator, or null if none did. */
  public final @Nullable Request getRequest() {
    return creation;
  }

  final <C extends Comm> C inherit(C copy) {
    Comm target = copy;
    target.attributes.copyFrom(attributes);
    target.hints = hints.dup();
    return copy;
  }

  /** Makes this communicator null. Its resources are released once its pending calls have ended. */
  @Override
  public final void free() throws MPIException {
    Context context = context();
    if (isPredefined()) {
      throw context.raise(new MPIException(MPI.ERR_COMM, name + " cannot be freed"));
    }
    dropContext();
    context.release();
  }

  /** As {@link #free}. */
  public final void disconnect() throws MPIException {
    free();
  }

  /** Returns whether it was freed, or was made by a call that left this rank out. */
  public final boolean isNull() {
    return !hasContext() && !isPredefined();
  }

  boolean isPredefined() {
    return false;
  }

  /** Stores hints, which ccl does not use. */
  public final void setInfo(Info info) throws MPIException {
    hints = info.isNull() ? new Info() : info.dup();
  }

  /** Returns a copy of the hints. */
  public final Info getInfo() throws MPIException {
    return hints.dup();
  }

  /** Sets a name, for the program's own use. */
  public final void setName(String name) throws MPIException {
    this.name = name;
  }

  /** Returns the name, which is empty at first except on the predefined communicators. */
  public final String getName() throws MPIException {
    return name;
  }

  /** Returns false, since intercommunicators are not supported. */
  public final boolean isInter() throws MPIException {
    return false;
  }

  /** Not supported. */
  @SuppressWarnings("DoNotCallSuggester")
  public final Intercomm createIntercomm(Comm localComm, int localLeader, int remoteLeader, int tag)
      throws MPIException {
    throw Checks.noIntercommunicators();
  }

  /**
   * Returns {@link MPI#CART}, {@link MPI#GRAPH}, {@link MPI#DIST_GRAPH} or {@link MPI#UNDEFINED}.
   */
  public int getTopology() throws MPIException {
    return MPI.UNDEFINED;
  }

  /** Returns a new key for attributes. */
  public static int createKeyval() throws MPIException {
    return Attributes.createKey();
  }

  /** Says that a key is no longer needed. Its attributes stay until they are deleted. */
  public static void freeKeyval(int keyval) throws MPIException {
    Attributes.checkKey(keyval);
  }

  /** Attaches a value, which duplicates of this communicator will share. */
  public final void setAttr(int keyval, @Nullable Object value) throws MPIException {
    context().guard(() -> attributes.set(keyval, value));
  }

  /** Returns the value of a key, or null. Those of the predefined keys are {@link Integer}s. */
  public final @Nullable Object getAttr(int keyval) throws MPIException {
    Context context = context();
    return switch (keyval) {
      case MPI.TAG_UB -> Integer.MAX_VALUE;
      case MPI.HOST -> MPI.PROC_NULL;
      case MPI.IO -> MPI.ANY_SOURCE;
      case MPI.WTIME_IS_GLOBAL, MPI.APPNUM -> 0;
      case MPI.LASTUSEDCODE -> MPI.ERR_LASTCODE;
      case MPI.UNIVERSE_SIZE -> Job.world().size;
      default -> context.<@Nullable Object>guard(() -> attributes.get(keyval));
    };
  }

  /** Removes the value of a key. */
  public final void deleteAttr(int keyval) throws MPIException {
    setAttr(keyval, null);
  }

  /**
   * Fails the job on all ranks, and ends this process.
   *
   * @param errorcode the exit status; 1 is used where the system would take it for success
   */
  public final void abort(int errorcode) throws MPIException {
    Job.abort("the program called abort with error code " + errorcode);
    System.exit((errorcode & 0xff) == 0 ? 1 : errorcode);
  }

  /** Sets what a failed call does, here and on the communicators made from this one later. */
  public final void setErrhandler(Errhandler errhandler) throws MPIException {
    context().errhandler = Objects.requireNonNull(errhandler, "errhandler");
  }

  /** Returns the error handler, which is {@link MPI#ERRORS_ARE_FATAL} until one is set. */
  public final Errhandler getErrhandler() throws MPIException {
    return Objects.requireNonNullElse(context().errhandler, MPI.ERRORS_ARE_FATAL);
  }

  /**
   * Acts as if a call had failed with this code, but throws nothing under {@link
   * MPI#ERRORS_RETURN}.
   */
  public void callErrhandler(int errorCode) throws MPIException {
    if (!getErrhandler().equals(MPI.ERRORS_RETURN)) {
      throw context()
          .raise(
              new MPIException(
                  errorCode, "the program called the error handler with code " + errorCode));
    }
  }

  /** mpiJava's name for {@link #getSize}. */
  public int Size() throws MPIException {
    return getSize();
  }

  /**
   * As {@link #getRank}, but gives {@link MPI#UNDEFINED} on a null communicator, as MPJ Express
   * does.
   */
  public int Rank() throws MPIException {
    return isNull() ? MPI.UNDEFINED : getRank();
  }

  /**
   * As {@link #getGroup}. On a rank that {@link Intracomm#Create} left out, it gives the group that
   * was passed there, as MPJ Express does.
   */
  public Group Group() throws MPIException {
    return isNull() && createdFrom != null ? createdFrom : getGroup();
  }

  /** mpiJava's name for {@link #compare}. */
  public static int Compare(Comm comm1, Comm comm2) throws MPIException {
    return compare(comm1, comm2);
  }

  /** mpiJava's name for {@link #free}. */
  public void Free() throws MPIException {
    free();
  }

  /** mpiJava's name for {@link #isNull}. */
  public boolean Is_null() {
    return isNull();
  }

  /** mpiJava's name for {@link #isInter}. */
  public boolean Test_inter() throws MPIException {
    return isInter();
  }

  /** Not supported. */
  public Intercomm Create_intercomm(Comm localComm, int localLeader, int remoteLeader, int tag)
      throws MPIException {
    return createIntercomm(localComm, localLeader, remoteLeader, tag);
  }

  /** mpiJava's name for {@link #getAttr}. */
  public @Nullable Object Attr_get(int keyval) throws MPIException {
    return getAttr(keyval);
  }

  /** mpiJava's name for {@link #deleteAttr}. */
  public void Attr_delete(int keyval) throws MPIException {
    deleteAttr(keyval);
  }

  /** mpiJava's name for {@link #getTopology}. */
  public int Topo_test() throws MPIException {
    return getTopology();
  }

  /** mpiJava's name for {@link #abort}. */
  public void Abort(int errorcode) throws MPIException {
    abort(errorcode);
  }

  /** mpiJava's name for {@link #setErrhandler}. */
  public void Errhandler_set(Errhandler errhandler) throws MPIException {
    setErrhandler(errhandler);
  }

  /** mpiJava's name for {@link #getErrhandler}. */
  public Errhandler Errorhandler_get() throws MPIException {
    return getErrhandler();
  }
}
