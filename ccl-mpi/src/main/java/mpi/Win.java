package mpi;

import java.nio.Buffer;

/**
 * MPI's one-sided communication, which is not supported: no window can be made. The class lets a
 * program that uses it only on some paths compile and run.
 */
@SuppressWarnings("DoNotCallSuggester")
public final class Win implements Freeable {
  /** Stands for no window. */
  public static final int WIN_NULL = 0;

  /** Memory that is not shared. */
  public static final int FLAVOR_PRIVATE = 0;

  /** Memory that the ranks of a host share. */
  public static final int FLAVOR_SHARED = 1;

  /** Not supported. */
  @Override
  public void free() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Win(Buffer base, int size, int dispUnit, Info info, Comm comm) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Win(int size, int dispUnit, Info info, Comm comm, Buffer base, int flavor)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Win(Info info, Comm comm) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void attach(Buffer base, int size) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void detach(Buffer base) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Group getGroup() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void put(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void get(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void accumulate(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType,
      Op op)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void fence(int assertion) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void start(Group group, int assertion) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void complete() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void post(Group group, int assertion) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void waitFor() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public boolean test() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void lock(int lockType, int rank, int assertion) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void unlock(int rank) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setErrhandler(Errhandler errhandler) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Errhandler getErrhandler() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void callErrhandler(int errorCode) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public static int createKeyval() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public static void freeKeyval(int keyval) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setAttr(int keyval, Object value) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Object getAttr(int keyval) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void deleteAttr(int keyval) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Info getInfo() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setInfo(Info info) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request rPut(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request rGet(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request rAccumulate(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType,
      Op op)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void getAccumulate(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      Buffer result,
      int resCount,
      Datatype resType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType,
      Op op)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request rGetAccumulate(
      Buffer origin,
      int orgCount,
      Datatype orgType,
      Buffer result,
      int resCount,
      Datatype resType,
      int targetRank,
      int targetDisp,
      int targetCount,
      Datatype targetType,
      Op op)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void lockAll(int assertion) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void unlockAll() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void sync() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void flush(int targetRank) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void flushAll() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void compareAndSwap(
      Buffer origin, Buffer compare, Buffer result, Datatype type, int targetRank, int targetDisp)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void fetchAndOp(
      Buffer origin, Buffer result, Datatype type, int targetRank, int targetDisp, Op op)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void flushLocal(int targetRank) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void flushLocalAll() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public String getName() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setName(String name) throws MPIException {
    throw unsupported();
  }

  private static MPIException unsupported() {
    return Checks.unsupported("one-sided communication is", "use messages or collectives");
  }
}
