package mpi;

/** Reads and writes the items of {@link MPI#DOUBLE_INT}. */
public final class DoubleInt extends Struct {
  private final int value = addDouble();
  private final int index = addInt();

  DoubleInt() {}

  @Override
  protected Data newData() {
    return new Data();
  }

  /** One pair in a buffer. */
  public final class Data extends Struct.Data {
    Data() {}

    /** Returns the value. */
    public double getValue() {
      return getDouble(value);
    }

    /** Returns the index that goes with the value. */
    public int getIndex() {
      return getInt(index);
    }

    /** Sets the value. */
    public void putValue(double v) {
      putDouble(value, v);
    }

    /** Sets the index that goes with the value. */
    public void putIndex(int v) {
      putInt(index, v);
    }
  }
}
