package mpi;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Describes a C struct, as a datatype and as accessors for its fields in a byte buffer. A subclass
 * adds its fields in order and keeps the offsets that it gets, with which a subclass of {@link
 * Data} reads and writes them. Fields are not aligned unless {@link #setOffset} is used.
 */
public abstract class Struct {
  private final Layout.Builder fields = new Layout.Builder();
  private int end;
  private @Nullable Datatype type;

  /** Makes a struct with no fields. */
  public Struct() {}

  /** Returns a new accessor, which the caller then points at a buffer. */
  protected abstract Data newData();

  /** Returns the bytes from one item to the next. No field can be added afterwards. */
  public final int getExtent() throws MPIException {
    return getType().getExtent();
  }

  /** Returns the datatype. No field can be added afterwards. */
  public final synchronized Datatype getType() throws MPIException {
    if (type == null) {
      type = new Datatype(fields.build(), Primitive.BYTE);
    }
    return type;
  }

  /** Returns the accessor of the first item in a buffer, which must be in native order. */
  @SuppressWarnings("TypeParameterUnusedInFormals")
  public final <T extends Data> T getData(ByteBuffer buffer) throws MPIException {
    return getData(buffer, 0);
  }

  /** Returns the accessor of the item at an index of a buffer, which must be in native order. */
  @SuppressWarnings("TypeParameterUnusedInFormals")
  public final <T extends Data> T getData(ByteBuffer buffer, int index) throws MPIException {
    return dataAt(buffer, index * getExtent());
  }

  /** Returns the accessor of the first item in an array. */
  @SuppressWarnings("TypeParameterUnusedInFormals")
  public final <T extends Data> T getData(byte[] array) throws MPIException {
    return getData(array, 0);
  }

  /** Returns the accessor of the item at an index of an array. */
  @SuppressWarnings("TypeParameterUnusedInFormals")
  public final <T extends Data> T getData(byte[] array, int index) throws MPIException {
    return getData(Memory.inNativeOrder(array), index);
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private <T extends Data> T dataAt(ByteBuffer buffer, int start) {
    Data data = newData();
    data.bytes = buffer;
    data.start = start;
    return (T) data;
  }

  /** Leaves a gap, so that the next field starts at this byte, and returns this struct. */
  public final Struct setOffset(int offset) {
    checkOpen();
    if (offset < end) {
      throw new IllegalArgumentException(
          "the offset is " + offset + ", but the earlier fields end at byte " + end);
    }
    end = offset;
    return this;
  }

  /** Adds one {@code byte}, and returns its offset. */
  public final int addByte() {
    return addByte(1);
  }

  /** Adds an array of {@code byte}, and returns its offset. */
  public final int addByte(int length) {
    return addData(MPI.BYTE, length);
  }

  /** Adds one {@code char}, and returns its offset. */
  public final int addChar() {
    return addChar(1);
  }

  /** Adds an array of {@code char}, and returns its offset. */
  public final int addChar(int length) {
    return addData(MPI.CHAR, length);
  }

  /** Adds one {@code short}, and returns its offset. */
  public final int addShort() {
    return addShort(1);
  }

  /** Adds an array of {@code short}, and returns its offset. */
  public final int addShort(int length) {
    return addData(MPI.SHORT, length);
  }

  /** Adds one {@code int}, and returns its offset. */
  public final int addInt() {
    return addInt(1);
  }

  /** Adds an array of {@code int}, and returns its offset. */
  public final int addInt(int length) {
    return addData(MPI.INT, length);
  }

  /** Adds one {@code long}, and returns its offset. */
  public final int addLong() {
    return addLong(1);
  }

  /** Adds an array of {@code long}, and returns its offset. */
  public final int addLong(int length) {
    return addData(MPI.LONG, length);
  }

  /** Adds one {@code float}, and returns its offset. */
  public final int addFloat() {
    return addFloat(1);
  }

  /** Adds an array of {@code float}, and returns its offset. */
  public final int addFloat(int length) {
    return addData(MPI.FLOAT, length);
  }

  /** Adds one {@code double}, and returns its offset. */
  public final int addDouble() {
    return addDouble(1);
  }

  /** Adds an array of {@code double}, and returns its offset. */
  public final int addDouble(int length) {
    return addData(MPI.DOUBLE, length);
  }

  /** Adds a nested struct, and returns its offset. */
  public final int addStruct(Struct struct) throws MPIException {
    return addStruct(struct, 1);
  }

  /** Adds an array of nested structs, and returns its offset. */
  public final int addStruct(Struct struct, int length) throws MPIException {
    return addData(struct.getType(), length);
  }

  /** Adds one item of any datatype, and returns its offset. */
  public final int addData(Datatype field) throws MPIException {
    return addData(field, 1);
  }

  /** Adds an array of any datatype, and returns its offset. */
  public final int addData(Datatype field, int length) throws MPIException {
    checkOpen();
    Layout layout = Datatype.layoutOf(field);
    int offset = end;
    end = Checks.toInt(offset + layout.extent * length, "the struct's length");
    fields.add(layout, offset, length);
    return offset;
  }

  private synchronized void checkOpen() {
    if (type != null) {
      throw new MPIException(MPI.ERR_TYPE, "a struct cannot change once its datatype is in use");
    }
  }

  /** One item in a buffer. A {@code field} is the offset that adding the field returned. */
  public abstract class Data {
    private ByteBuffer bytes = ByteBuffer.allocate(0);
    private int start;

    /** Makes an accessor that points at no buffer yet. */
    public Data() {}

    /** Returns a view that starts at this item, to pass to a call. */
    public final ByteBuffer getBuffer() {
      return MPI.slice(bytes, start);
    }

    /** Returns a view that starts at a field. */
    protected final ByteBuffer getBuffer(Datatype fieldType, int field) {
      return getBuffer(fieldType, field, 0);
    }

    /** Returns a view that starts at an item of an array field. */
    protected final ByteBuffer getBuffer(Datatype fieldType, int field, int index)
        throws MPIException {
      return MPI.slice(bytes, start + field + index * (int) Datatype.layoutOf(fieldType).extent);
    }

    /** Returns the accessor of a nested struct. */
    @SuppressWarnings("TypeParameterUnusedInFormals")
    protected final <S extends Struct, D extends Struct.Data> D getData(S struct, int field) {
      return getData(struct, field, 0);
    }

    /** Returns the accessor of a nested struct in an array field. */
    @SuppressWarnings("TypeParameterUnusedInFormals")
    protected final <S extends Struct, D extends Struct.Data> D getData(
        S struct, int field, int index) {
      Struct nested = struct;
      return nested.dataAt(bytes, start + field + index * nested.getExtent());
    }

    /** Reads a field. */
    protected final byte getByte(int field) {
      return getByte(field, 0);
    }

    /** Reads an element of an array field. */
    protected final byte getByte(int field, int index) {
      return bytes.get(start + field + index);
    }

    /** Writes a field. */
    protected final void putByte(int field, byte value) {
      putByte(field, 0, value);
    }

    /** Writes an element of an array field. */
    protected final void putByte(int field, int index, byte value) {
      bytes.put(start + field + index, value);
    }

    /** Reads a field. */
    protected final char getChar(int field) {
      return getChar(field, 0);
    }

    /** Reads an element of an array field. */
    protected final char getChar(int field, int index) {
      return bytes.getChar(start + field + index * Character.BYTES);
    }

    /** Writes a field. */
    protected final void putChar(int field, char value) {
      putChar(field, 0, value);
    }

    /** Writes an element of an array field. */
    protected final void putChar(int field, int index, char value) {
      bytes.putChar(start + field + index * Character.BYTES, value);
    }

    /** Reads a field. */
    protected final short getShort(int field) {
      return getShort(field, 0);
    }

    /** Reads an element of an array field. */
    protected final short getShort(int field, int index) {
      return bytes.getShort(start + field + index * Short.BYTES);
    }

    /** Writes a field. */
    protected final void putShort(int field, short value) {
      putShort(field, 0, value);
    }

    /** Writes an element of an array field. */
    protected final void putShort(int field, int index, short value) {
      bytes.putShort(start + field + index * Short.BYTES, value);
    }

    /** Reads a field. */
    protected final int getInt(int field) {
      return getInt(field, 0);
    }

    /** Reads an element of an array field. */
    protected final int getInt(int field, int index) {
      return bytes.getInt(start + field + index * Integer.BYTES);
    }

    /** Writes a field. */
    protected final void putInt(int field, int value) {
      putInt(field, 0, value);
    }

    /** Writes an element of an array field. */
    protected final void putInt(int field, int index, int value) {
      bytes.putInt(start + field + index * Integer.BYTES, value);
    }

    /** Reads a field. */
    protected final long getLong(int field) {
      return getLong(field, 0);
    }

    /** Reads an element of an array field. */
    protected final long getLong(int field, int index) {
      return bytes.getLong(start + field + index * Long.BYTES);
    }

    /** Writes a field. */
    protected final void putLong(int field, long value) {
      putLong(field, 0, value);
    }

    /** Writes an element of an array field. */
    protected final void putLong(int field, int index, long value) {
      bytes.putLong(start + field + index * Long.BYTES, value);
    }

    /** Reads a field. */
    protected final float getFloat(int field) {
      return getFloat(field, 0);
    }

    /** Reads an element of an array field. */
    protected final float getFloat(int field, int index) {
      return bytes.getFloat(start + field + index * Float.BYTES);
    }

    /** Writes a field. */
    protected final void putFloat(int field, float value) {
      putFloat(field, 0, value);
    }

    /** Writes an element of an array field. */
    protected final void putFloat(int field, int index, float value) {
      bytes.putFloat(start + field + index * Float.BYTES, value);
    }

    /** Reads a field. */
    protected final double getDouble(int field) {
      return getDouble(field, 0);
    }

    /** Reads an element of an array field. */
    protected final double getDouble(int field, int index) {
      return bytes.getDouble(start + field + index * Double.BYTES);
    }

    /** Writes a field. */
    protected final void putDouble(int field, double value) {
      putDouble(field, 0, value);
    }

    /** Writes an element of an array field. */
    protected final void putDouble(int field, int index, double value) {
      bytes.putDouble(start + field + index * Double.BYTES, value);
    }
  }
}
