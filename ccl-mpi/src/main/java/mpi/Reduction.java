package mpi;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An operator on one datatype, as the element type and operator that ccl reduces with. */
final class Reduction {
  final Datatype datatype;
  final DataType<?> cclType;
  final ReduceOp cclOp;

  private final Layout layout;
  private final Predefined.Combiner combiner;
  private final @Nullable UserFunction function;

  Reduction(Predefined op, Datatype datatype) {
    this.datatype = datatype;
    layout = Datatype.layoutOf(datatype);
    function = null;
    Predefined.Arithmetic arithmetic = op.arithmetic(layout);
    if (arithmetic == null) {
      throw new MPIException(
          MPI.ERR_OP,
          "MPI."
              + op
              + " is not defined on "
              + datatype
              + ": use another type, or an Op of your own");
    }
    combiner = arithmetic.combiner();
    ReduceOp builtIn = op.cclOperator(layout);
    if (builtIn != null) {
      cclType = Objects.requireNonNull(layout.primitive).cclType;
      cclOp = builtIn;
    } else {
      cclType = DataType.INT8;
      cclOp = onRecords(op.name(), arithmetic.recordBytes()).commutative();
    }
  }

  Reduction(UserFunction function, boolean commutes, Datatype datatype) {
    this.datatype = datatype;
    this.function = function;
    layout = Datatype.layoutOf(datatype);
    combiner = this::callOnBytes;
    cclType = DataType.INT8;
    int recordBytes = Checks.toInt(Math.max(1, layout.size), "the datatype's size");
    ReduceOp ordered = onRecords("UserFunction", layout.holdsObjects() ? 1 : recordBytes);
    cclOp = commutes ? ordered.commutative() : ordered;
  }

  /** ccl wants the result in the left operand, and MPI's functions put it in the right one. */
  private ReduceOp onRecords(String name, int recordBytes) {
    return ReduceOp.ofRecords(
        name,
        byte[].class,
        recordBytes,
        (left, right, length) -> {
          combiner.combine(start(left, length), start(right, length));
          System.arraycopy(right, 0, left, 0, length);
        });
  }

  private static ByteBuffer start(byte[] bytes, int length) {
    return ByteBuffer.wrap(bytes).slice(0, length).order(ByteOrder.nativeOrder());
  }

  /** Sets {@code inOut} to {@code in} op {@code inOut}, with no communication. */
  void reduceLocally(Region in, Region inOut) {
    inOut.checkWritable();
    if (layout.holdsObjects()) {
      inOut.store(combineObjects(in.objects(), inOut.objects(), inOut));
      return;
    }
    byte[] left = new byte[Checks.toInt(in.bytes(), "the length of the data in bytes")];
    byte[] result = new byte[left.length];
    in.packInto(MemorySegment.ofArray(left));
    inOut.packInto(MemorySegment.ofArray(result));
    combiner.combine(Memory.inNativeOrder(left), Memory.inNativeOrder(result));
    inOut.unpack(MemorySegment.ofArray(result));
  }

  /** Returns left op right. The function gets arrays of the same class as the room's. */
  Object[] combineObjects(Object[] left, Object[] right, Region room) {
    if (room.bytes() == 0) {
      return right;
    }
    Class<?> element = room.buffer().getClass().getComponentType();
    int slots = span(room.count());
    Region in = new Region(Array.newInstance(element, slots), 0, room.count(), layout);
    Region inOut = new Region(Array.newInstance(element, slots), 0, room.count(), layout);
    in.store(left);
    inOut.store(right);
    Objects.requireNonNull(function)
        .call(in.buffer(), inOut.buffer(), (int) room.count(), datatype);
    return inOut.objects();
  }

  /** The function expects its items one extent apart, as they are in the program's buffers. */
  private void callOnBytes(ByteBuffer in, ByteBuffer inOut) {
    if (in.limit() == 0) {
      return;
    }
    int count = (int) (in.limit() / layout.size);
    if (layout.isContiguous(2) && layout.trueLb == 0) {
      call(in, inOut, count);
      return;
    }
    ByteBuffer spreadIn = Memory.inNativeOrder(new byte[span(count)]);
    ByteBuffer spreadInOut = Memory.inNativeOrder(new byte[span(count)]);
    Region result = new Region(spreadInOut, 0, count, layout);
    new Region(spreadIn, 0, count, layout).unpack(Memory.segment(in));
    result.unpack(Memory.segment(inOut));
    call(spreadIn, spreadInOut, count);
    result.packInto(Memory.segment(inOut));
  }

  private void call(ByteBuffer in, ByteBuffer inOut, int count) {
    try {
      Objects.requireNonNull(function).call(in, inOut, count, datatype);
    } catch (RuntimeException e) {
      throw new MPIException(MPI.ERR_OP, "the operator's function threw " + e, e);
    }
  }

  private int span(long count) {
    if (layout.low(count) < 0) {
      throw new MPIException(
          MPI.ERR_TYPE,
          "an operator's function cannot take a datatype with negative displacements");
    }
    return Checks.toInt(
        Math.max(layout.high(count), count * layout.extent), "the operands' extent");
  }
}
