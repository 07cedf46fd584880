package mpi;

/** Reads and writes the items of {@link MPI#SHORT_INT}. */
public final class ShortInt extends Struct {
  private final int value = addShort();
  private final int index = setOffset(Integer.BYTES).addInt();

  ShortInt() {}

  @Override
  protected Data newData() {
    return new Data();
  }

  /** One pair in a buffer. */
  public final class Data extends Struct.Data {
    Data() {}

    /** Returns the value. */
    public short getValue() {
      return getShort(value);
    }

    /** Returns the index that goes with the value. */
    public int getIndex() {
      return getInt(index);
    }

    /** Sets the value. */
    public void putValue(short v) {
      putShort(value, v);
    }

    /** Sets the index that goes with the value. */
    public void putIndex(int v) {
      putInt(index, v);
    }
  }
}
