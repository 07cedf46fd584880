package mpi;

/** The part of a {@link File} that a rank sees. I/O is not supported, so no call takes one. */
public final class FileView {
  private final long displacement;
  private final Datatype elementType;
  private final Datatype fileType;
  private final String representation;

  /** Makes a view. */
  public FileView(long disp, Datatype elementType, Datatype fileType, String representation) {
    displacement = disp;
    this.elementType = elementType;
    this.fileType = fileType;
    this.representation = representation;
  }

  /** Returns the byte at which the view starts. */
  public long getDisp() {
    return displacement;
  }

  /** Returns the unit of access. */
  public Datatype getEType() {
    return elementType;
  }

  /** Returns the pattern of visible data. */
  public Datatype getFileType() {
    return fileType;
  }

  /** Returns the name of the data representation. */
  public String getDataRep() {
    return representation;
  }
}
