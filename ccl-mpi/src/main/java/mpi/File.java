package mpi;

import java.nio.Buffer;

/**
 * MPI's parallel I/O, which is not supported: no file can be opened. The class lets a program that
 * uses it only on some paths compile and run.
 */
@SuppressWarnings("DoNotCallSuggester")
public final class File {
  /** Not supported. */
  public File(Comm comm, String filename, int amode) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public File(Comm comm, String filename, int amode, Info info) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public static void delete(String filename) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public static void delete(String filename, Info info) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void close() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setSize(long size) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void preallocate(long size) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public long getSize() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Group getGroup() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public int getAMode() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setInfo(Info info) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Info getInfo() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setView(long disp, Datatype etype, Datatype filetype, String datarep)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setView(long disp, Datatype etype, Datatype filetype, String datarep, Info info)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public FileView getView() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readAt(long offset, Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readAtAll(long offset, Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iReadAt(long offset, Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iReadAtAll(long offset, Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status read(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readAll(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iRead(Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iReadAll(Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readShared(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iReadShared(Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readOrdered(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void readAtAllBegin(long offset, Object buf, int count, Datatype type)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readAtAllEnd(Object buf) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void readAllBegin(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readAllEnd(Object buf) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void readOrderedBegin(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status readOrderedEnd(Object buf) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeAt(long offset, Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeAtAll(long offset, Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iWriteAt(long offset, Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iWriteAtAll(long offset, Buffer buf, int count, Datatype type)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status write(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeAll(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iWrite(Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iWriteAll(Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeShared(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Request iWriteShared(Buffer buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeOrdered(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void writeAtAllBegin(long offset, Object buf, int count, Datatype type)
      throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeAtAllEnd(Object buf) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void writeAllBegin(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeAllEnd(Object buf) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void writeOrderedBegin(Object buf, int count, Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public Status writeOrderedEnd(Object buf) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void seek(long offset, int whence) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public long getPosition() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public long getByteOffset(long offset) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void seekShared(long offset, int whence) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public long getPositionShared() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public int getTypeExtent(Datatype type) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void setAtomicity(boolean atomicity) throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public boolean getAtomicity() throws MPIException {
    throw unsupported();
  }

  /** Not supported. */
  public void sync() throws MPIException {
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

  private static MPIException unsupported() {
    return Checks.unsupported("MPI I/O is", "write each rank's part with a FileChannel");
  }
}
