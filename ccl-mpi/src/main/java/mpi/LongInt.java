package mpi;

/** Reads and writes the items of {@link MPI#LONG_INT}. */
public final class LongInt extends Struct {
  private final int value = addLong();
  private final int index = addInt();

  LongInt() {}

  @Override
  protected Data newData() {
    return new Data();
  }

  /** One pair in a buffer. */
  public final class Data extends Struct.Data {
    Data() {}

    /** Returns the value. */
    public long getValue() {
      return getLong(value);
    }

    /** Returns the index that goes with the value. */
    public int getIndex() {
      return getInt(index);
    }

    /** Sets the value. */
    public void putValue(long v) {
      putLong(value, v);
    }

    /** Sets the index that goes with the value. */
    public void putIndex(int v) {
      putInt(index, v);
    }
  }
}
