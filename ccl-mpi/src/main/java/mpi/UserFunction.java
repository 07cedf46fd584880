package mpi;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;

/**
 * The function of a program's own {@link Op}. Override one of the two methods. It must set each
 * item of the second operand to <i>first</i> op <i>second</i>. ccl may call it on any part of the
 * data, though never on part of an item, and from a thread of its own.
 */
public abstract class UserFunction {
  /** Makes a function. */
  public UserFunction() {}

  /**
   * Combines {@code count} items in arrays of the datatype's base type: bytes for a struct or a
   * pair.
   */
  public void call(Object inVec, Object inOutVec, int count, Datatype datatype)
      throws MPIException {
    throw new MPIException(
        MPI.ERR_OP, getClass().getName() + " must override one of UserFunction's call methods");
  }

  /**
   * Combines {@code count} items in buffers of native order. By default it calls the other method
   * on copies.
   */
  public void call(ByteBuffer in, ByteBuffer inOut, int count, Datatype datatype)
      throws MPIException {
    callOnArrays(in, inOut, count, datatype, datatype.base);
  }

  final void callOnArrays(
      ByteBuffer in, ByteBuffer inOut, int count, Datatype datatype, Primitive element) {
    Region first = toArray(in, element);
    Region second = toArray(inOut, element);
    call(first.buffer(), second.buffer(), count, datatype);
    second.packInto(Memory.segment(inOut));
  }

  private static Region toArray(ByteBuffer bytes, Primitive element) {
    int length = bytes.capacity() / element.bytes;
    Object array = Array.newInstance(element.javaType, length);
    Region all = new Region(array, 0, (long) length * element.bytes, Datatype.layoutOf(MPI.BYTE));
    all.unpack(Memory.segment(bytes));
    return all;
  }
}
