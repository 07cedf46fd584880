package mpi;

/** Reads and writes the items of {@link MPI#INT2}. */
public final class Int2 extends Struct {
  private final int value = addInt();
  private final int index = addInt();

  Int2() {}

  @Override
  protected Data newData() {
    return new Data();
  }

  /** One pair in a buffer. */
  public final class Data extends Struct.Data {
    Data() {}

    /** Returns the value. */
    public int getValue() {
      return getInt(value);
    }

    /** Returns the index that goes with the value. */
    public int getIndex() {
      return getInt(index);
    }

    /** Sets the value. */
    public void putValue(int v) {
      putInt(value, v);
    }

    /** Sets the index that goes with the value. */
    public void putIndex(int v) {
      putInt(index, v);
    }
  }
}
