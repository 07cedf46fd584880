package mpi;

import io.ccl.DataType;
import java.nio.ByteBuffer;

/** The kinds of element that datatypes are built from. */
enum Primitive {
  BYTE(1, byte.class, DataType.INT8),
  CHAR(2, char.class, DataType.UINT16),
  SHORT(2, short.class, DataType.INT16),
  BOOLEAN(1, boolean.class, DataType.INT8),
  INT(4, int.class, DataType.INT32),
  LONG(8, long.class, DataType.INT64),
  FLOAT(4, float.class, DataType.FLOAT32),
  DOUBLE(8, double.class, DataType.FLOAT64),
  /** A layout counts each slot of an array of objects as one byte. */
  OBJECT(1, Object.class, DataType.INT8);

  final int bytes;
  final Class<?> javaType;

  @SuppressWarnings("ImmutableEnumChecker") // A DataType is immutable.
  final DataType<?> cclType;

  Primitive(int bytes, Class<?> javaType, DataType<?> cclType) {
    this.bytes = bytes;
    this.javaType = javaType;
    this.cclType = cclType;
  }

  boolean isFloatingPoint() {
    return this == FLOAT || this == DOUBLE;
  }

  long getInteger(ByteBuffer buffer, int at) {
    return switch (this) {
      case CHAR -> buffer.getChar(at);
      case SHORT -> buffer.getShort(at);
      case INT -> buffer.getInt(at);
      case LONG -> buffer.getLong(at);
      default -> buffer.get(at);
    };
  }

  void putInteger(ByteBuffer buffer, int at, long value) {
    switch (this) {
      case CHAR, SHORT -> buffer.putShort(at, (short) value);
      case INT -> buffer.putInt(at, (int) value);
      case LONG -> buffer.putLong(at, value);
      default -> buffer.put(at, (byte) value);
    }
  }

  double getReal(ByteBuffer buffer, int at) {
    return this == FLOAT ? buffer.getFloat(at) : buffer.getDouble(at);
  }

  void putReal(ByteBuffer buffer, int at, double value) {
    if (this == FLOAT) {
      buffer.putFloat(at, (float) value);
    } else {
      buffer.putDouble(at, value);
    }
  }
}
