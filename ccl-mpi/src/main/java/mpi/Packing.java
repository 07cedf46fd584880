package mpi;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Packs data into a program's byte array or buffer, and unpacks it. */
final class Packing {
  private Packing() {}

  /** Returns the position after the data. Objects are stored as a length and their serial form. */
  static int pack(Region data, Object packed, int position) {
    if (!data.layout().holdsObjects()) {
      data.packInto(range(packed, position, data.bytes()));
      return position + (int) data.bytes();
    }
    byte[] bytes = Serialization.write(data.objects());
    MemorySegment room = range(packed, position, Integer.BYTES + (long) bytes.length);
    room.set(ValueLayout.JAVA_INT_UNALIGNED, 0, bytes.length);
    room.asSlice(Integer.BYTES).copyFrom(MemorySegment.ofArray(bytes));
    return position + (int) room.byteSize();
  }

  /** Returns the position after the data. */
  static int unpack(Object packed, int position, Region room) {
    room.checkWritable();
    if (!room.layout().holdsObjects()) {
      room.unpack(range(packed, position, room.bytes()));
      return position + (int) room.bytes();
    }
    int length = range(packed, position, Integer.BYTES).get(ValueLayout.JAVA_INT_UNALIGNED, 0);
    MemorySegment bytes = range(packed, position + Integer.BYTES, length);
    Object[] objects = Serialization.read(bytes.toArray(ValueLayout.JAVA_BYTE));
    if (objects.length != room.bytes()) {
      throw new MPIException(
          MPI.ERR_COUNT,
          objects.length
              + " objects were packed by one call, so one call must unpack them, but this takes "
              + room.bytes());
    }
    room.store(objects);
    return position + Integer.BYTES + length;
  }

  static int size(int count, Datatype type) {
    Checks.notNegative(count, "the count", MPI.ERR_COUNT);
    Layout layout = Datatype.layoutOf(type);
    if (layout.holdsObjects()) {
      throw new MPIException(MPI.ERR_TYPE, "the packed size of MPI.OBJECT depends on the objects");
    }
    return Checks.toInt(count * layout.size, "the packed size");
  }

  private static MemorySegment range(Object packed, int position, long bytes) {
    MemorySegment all = Memory.segment(packed);
    if (position < 0 || bytes < 0 || position + bytes > all.byteSize()) {
      throw new MPIException(
          MPI.ERR_TRUNCATE,
          "the packed buffer has "
              + all.byteSize()
              + " bytes, but the call needs "
              + bytes
              + " from position "
              + position);
    }
    return all.asSlice(position, bytes);
  }
}
