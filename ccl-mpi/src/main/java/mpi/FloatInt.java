package mpi;

/** Reads and writes the items of {@link MPI#FLOAT_INT}. */
public final class FloatInt extends Struct {
  private final int value = addFloat();
  private final int index = addInt();

  FloatInt() {}

  @Override
  protected Data newData() {
    return new Data();
  }

  /** One pair in a buffer. */
  public final class Data extends Struct.Data {
    Data() {}

    /** Returns the value. */
    public float getValue() {
      return getFloat(value);
    }

    /** Returns the index that goes with the value. */
    public int getIndex() {
      return getInt(index);
    }

    /** Sets the value. */
    public void putValue(float v) {
      putFloat(value, v);
    }

    /** Sets the index that goes with the value. */
    public void putIndex(int v) {
      putInt(index, v);
    }
  }
}
