package mpi;

import java.lang.foreign.MemorySegment;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Gives access to the bytes of the arrays and NIO buffers that programs pass. */
@SuppressWarnings("IfChainToSwitch") // A switch on types is slow to link in a new JVM.
final class Memory {
  /** The live buffers from {@link #allocate}, by address. */
  private static final NavigableMap<Long, Allocated> ALLOCATED = new TreeMap<>();

  private static final ReferenceQueue<ByteBuffer> COLLECTED = new ReferenceQueue<>();

  private static final class Allocated extends WeakReference<ByteBuffer> {
    final long address;

    Allocated(ByteBuffer buffer) {
      super(buffer, COLLECTED);
      address = MemorySegment.ofBuffer(buffer).address();
    }
  }

  /** The array or buffer that a slice was cut from, and the byte at which the slice starts. */
  record Parent(Object buffer, long offset) {}

  private Memory() {}

  /** Returns a direct buffer in native order, whose slices {@link #parentOf} can trace to it. */
  static ByteBuffer allocate(int count, int elementBytes) {
    Checks.notNegative(count, "the capacity", MPI.ERR_ARG);
    int bytes = Checks.toInt((long) count * elementBytes, "the buffer's length in bytes");
    ByteBuffer buffer = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
    Allocated entry = new Allocated(buffer);
    synchronized (ALLOCATED) {
      while (COLLECTED.poll() instanceof Allocated collected) {
        ALLOCATED.remove(collected.address, collected);
      }
      ALLOCATED.put(entry.address, entry);
    }
    return buffer;
  }

  /** A datatype with negative displacements reaches the memory before a slice through this. */
  static @Nullable Parent parentOf(Object buffer) {
    if (!(buffer instanceof Buffer slice) || slice.isReadOnly()) {
      return null;
    }
    if (slice.hasArray()) {
      return new Parent(slice.array(), (long) slice.arrayOffset() * elementBytes(slice));
    }
    if (!slice.isDirect()) {
      return null;
    }
    long address = segment(slice).address();
    Map.Entry<Long, Allocated> before;
    synchronized (ALLOCATED) {
      before = ALLOCATED.floorEntry(address);
    }
    ByteBuffer whole = before == null ? null : before.getValue().get();
    if (before == null || whole == null || address - before.getKey() > whole.capacity()) {
      return null;
    }
    return new Parent(whole, address - before.getKey());
  }

  static int elementBytes(Object buffer) {
    if (buffer instanceof Buffer) {
      if (buffer instanceof ByteBuffer) {
        return 1;
      }
      if (buffer instanceof FloatBuffer || buffer instanceof IntBuffer) {
        return 4;
      }
      return buffer instanceof DoubleBuffer || buffer instanceof LongBuffer ? 8 : 2;
    }
    if (buffer instanceof float[] || buffer instanceof int[]) {
      return 4;
    }
    if (buffer instanceof double[] || buffer instanceof long[]) {
      return 8;
    }
    if (buffer instanceof short[] || buffer instanceof char[]) {
      return 2;
    }
    if (buffer instanceof byte[] || buffer instanceof boolean[] || buffer instanceof Object[]) {
      return 1;
    }
    throw new MPIException(
        MPI.ERR_BUFFER,
        "a buffer must be an array or an NIO buffer, but this is a " + buffer.getClass().getName());
  }

  /** Returns the number of elements, whatever an NIO buffer's position and limit are. */
  static int capacity(Object buffer) {
    return buffer instanceof Buffer nio ? nio.capacity() : Array.getLength(buffer);
  }

  /** Returns all the bytes of anything but an array of booleans or objects. */
  static MemorySegment segment(Object buffer) {
    if (buffer instanceof Buffer nio) {
      return MemorySegment.ofBuffer(nio.duplicate().clear());
    } else if (buffer instanceof byte[] array) {
      return MemorySegment.ofArray(array);
    } else if (buffer instanceof int[] array) {
      return MemorySegment.ofArray(array);
    } else if (buffer instanceof long[] array) {
      return MemorySegment.ofArray(array);
    } else if (buffer instanceof float[] array) {
      return MemorySegment.ofArray(array);
    } else if (buffer instanceof double[] array) {
      return MemorySegment.ofArray(array);
    } else if (buffer instanceof short[] array) {
      return MemorySegment.ofArray(array);
    }
    return MemorySegment.ofArray((char[]) buffer);
  }

  /** Returns zeroed heap memory, which may be longer than a byte array can be. */
  static MemorySegment temporary(long bytes) {
    int words = Checks.toInt((bytes + 7) / 8, "the number of 8-byte words to pack");
    return MemorySegment.ofArray(new long[words]).asSlice(0, bytes);
  }

  static ByteBuffer inNativeOrder(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }

  /** Returns whether a buffer of elements wider than a byte stores them with swapped bytes. */
  static boolean isSwapped(Object buffer) {
    ByteOrder order = ByteOrder.nativeOrder();
    if (buffer instanceof FloatBuffer view) {
      order = view.order();
    } else if (buffer instanceof DoubleBuffer view) {
      order = view.order();
    } else if (buffer instanceof IntBuffer view) {
      order = view.order();
    } else if (buffer instanceof LongBuffer view) {
      order = view.order();
    } else if (buffer instanceof ShortBuffer view) {
      order = view.order();
    } else if (buffer instanceof CharBuffer view) {
      order = view.order();
    }
    return !order.equals(ByteOrder.nativeOrder());
  }
}
