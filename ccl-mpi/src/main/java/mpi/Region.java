package mpi;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.Buffer;
import org.jspecify.annotations.Nullable;

/**
 * A call's buffer, count and datatype, checked against each other.
 *
 * @param origin the byte of the buffer from which the first item's displacements count
 */
record Region(Object buffer, long origin, long count, Layout layout) {
  private static final byte[] NO_BYTES = {};

  /** Checks the arguments of a call. The offset counts elements of the buffer. */
  static Region of(@Nullable Object buffer, int offset, long count, Datatype type) {
    return of(buffer, offset, 0, count, Datatype.layoutOf(type));
  }

  /** As the other form, but the items start {@code displacement} bytes after the offset. */
  static Region of(
      @Nullable Object given, int offset, long displacement, long count, Layout layout) {
    Checks.notNegative(count, "the count", MPI.ERR_COUNT);
    if (count == 0 || layout.size == 0) {
      return new Region(NO_BYTES, 0, count, layout);
    }
    Object buffer = given instanceof mpjbuf.Buffer packed ? packed.bytes() : given;
    if (buffer == null) {
      throw new MPIException(MPI.ERR_BUFFER, "the buffer is null, but the count is " + count);
    }
    if (layout.holdsObjects() != buffer instanceof Object[]) {
      throw wrongKind(buffer, layout);
    }
    int elementBytes = Memory.elementBytes(buffer);
    long origin = (long) offset * elementBytes + displacement;
    long low = origin + layout.low(count);
    long high = origin + layout.high(count);
    long capacity = (long) Memory.capacity(buffer) * elementBytes;
    if (low >= 0 && high <= capacity) {
      return new Region(buffer, origin, count, layout);
    }
    Memory.Parent parent = origin >= 0 && high <= capacity ? Memory.parentOf(buffer) : null;
    if (parent != null && parent.offset() + low >= 0) {
      return new Region(parent.buffer(), parent.offset() + origin, count, layout);
    }
    throw new MPIException(
        MPI.ERR_BUFFER,
        "a count of "
            + count
            + " with this datatype and offset needs elements "
            + Math.floorDiv(low, elementBytes)
            + " to "
            + Math.floorDiv(high - 1, elementBytes)
            + " of the buffer, which has "
            + Memory.capacity(buffer));
  }

  private static MPIException wrongKind(Object buffer, Layout layout) {
    String name = buffer.getClass().getSimpleName();
    return new MPIException(
        MPI.ERR_TYPE,
        layout.holdsObjects()
            ? "MPI.OBJECT needs an array of objects, but the buffer is a " + name
            : "a " + name + " holds objects: use MPI.OBJECT, or a flat array of primitives");
  }

  /** Returns the length when packed; for objects, their number. */
  long bytes() {
    return count * layout.size;
  }

  /** Returns one of {@code blocks} equal runs of the items. */
  Region block(int index, int blocks) {
    long each = count / blocks;
    return bytes() == 0
        ? this
        : new Region(buffer, origin + index * each * layout.extent, each, layout);
  }

  /** Returns whether ccl can use the buffer's own memory. */
  boolean isDirect() {
    return layout.isContiguous(count) && !(buffer instanceof boolean[]);
  }

  /** Returns the first byte of the data, if it {@linkplain #isDirect is direct}. */
  long start() {
    return bytes() == 0 ? 0 : origin + layout.trueLb;
  }

  /** Returns the buffer's own memory, if it {@linkplain #isDirect is direct}. */
  <T> DeviceBuffer<T> view(DataType<T> type) {
    return Views.of(type, buffer, start(), bytes());
  }

  void checkWritable() {
    if (buffer instanceof Buffer nio && nio.isReadOnly()) {
      throw new MPIException(MPI.ERR_BUFFER, "the call writes its buffer, which is read-only");
    }
  }

  /** Returns a packed copy of the data. */
  MemorySegment pack() {
    MemorySegment packed = Memory.temporary(bytes());
    packInto(packed);
    return packed;
  }

  /** Copies the data to the start of {@code packed}. */
  void packInto(MemorySegment packed) {
    if (buffer instanceof boolean[] flags) {
      layout.forEachBlock(
          origin,
          bytes(),
          (at, to, length) -> {
            for (int i = 0; i < length; i++) {
              packed.set(ValueLayout.JAVA_BYTE, to + i, (byte) (flags[(int) at + i] ? 1 : 0));
            }
          });
    } else {
      MemorySegment memory = Memory.segment(buffer);
      layout.forEachBlock(
          origin, bytes(), (at, to, length) -> MemorySegment.copy(memory, at, packed, to, length));
    }
  }

  /** Fills the items from the start of {@code packed}, until they or its bytes run out. */
  void unpack(MemorySegment packed) {
    long bytes = Math.min(bytes(), packed.byteSize());
    if (buffer instanceof boolean[] flags) {
      layout.forEachBlock(
          origin,
          bytes,
          (at, from, length) -> {
            for (int i = 0; i < length; i++) {
              flags[(int) at + i] = packed.get(ValueLayout.JAVA_BYTE, from + i) != 0;
            }
          });
    } else {
      MemorySegment memory = Memory.segment(buffer);
      layout.forEachBlock(
          origin,
          bytes,
          (at, from, length) -> MemorySegment.copy(packed, from, memory, at, length));
    }
  }

  /** Returns the objects that the items hold, end to end. */
  Object[] objects() {
    Object[] objects = new Object[Checks.toInt(bytes(), "the number of objects")];
    layout.forEachBlock(
        origin,
        bytes(),
        (at, to, length) -> System.arraycopy(buffer, (int) at, objects, (int) to, length));
    return objects;
  }

  /** Fills the items with objects, until either runs out. */
  void store(Object[] objects) {
    try {
      layout.forEachBlock(
          origin,
          Math.min(bytes(), objects.length),
          (at, from, length) -> System.arraycopy(objects, (int) from, buffer, (int) at, length));
    } catch (ArrayStoreException e) {
      throw new MPIException(
          MPI.ERR_TYPE,
          "an object that arrived does not fit in a " + buffer.getClass().getSimpleName(),
          e);
    }
  }
}
