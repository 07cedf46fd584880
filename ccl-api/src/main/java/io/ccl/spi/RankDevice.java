package io.ccl.spi;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Memory and arithmetic for one element type on one rank.
 *
 * <p>Offsets are in bytes and counts in elements. The runtime has checked all ranges, and passes
 * only built-in operators that suit the type. Within a call, two ranges are the same or disjoint.
 * Several threads may call at once, on different ranges.
 *
 * <p>A <em>host device</em> allocates {@link HostMemory} and takes any {@code HostMemory} as an
 * operand, aligned or not. Any other device is given only memory that it {@link #accepts}, and the
 * runtime stages the rest through {@link #write} and {@link #read}. Such a device may defer work
 * until {@link #synchronize}, provided that one thread's calls take effect in order.
 *
 * <p>Arithmetic is Java's. Integers wrap, unsigned types compare and divide unsigned, and MIN and
 * MAX are {@link Math#min} and {@link Math#max}. A result that is NaN has the canonical bits
 * ({@code 0x7e00}, {@code 0x7fc0}, {@code 0x7fc00000}, {@code 0x7ff8000000000000}). 8- and 16-bit
 * floats are computed as {@code float} and rounded to nearest even when stored, as {@link
 * DataType}'s conversions do. A complex product is {@code (ac - bd, ad + bc)}, with every operation
 * rounded; other operators treat the two parts as separate numbers.
 *
 * @param <T> the element type
 */
public interface RankDevice<T> {
  /** Returns the element type. */
  DataType<T> type();

  /** Returns whether this is a host device. */
  boolean isHost();

  /**
   * Returns zeroed memory for {@code count} elements, which may be 0. Any thread may use it, with
   * any device of the same backend.
   *
   * @throws io.ccl.CclException if there is no room
   */
  DeviceMemory allocate(long count);

  /** Frees memory from {@link #allocate}, once. */
  void free(DeviceMemory memory);

  /** Returns whether the memory can be an operand here, rather than belonging to another device. */
  boolean accepts(DeviceMemory memory);

  /** Copies from the host. The source may be reused on return. */
  void write(
      DeviceMemory target, long targetOffset, MemorySegment source, long sourceOffset, long count);

  /** Copies to the host. The data has arrived on return. */
  void read(
      DeviceMemory source, long sourceOffset, MemorySegment target, long targetOffset, long count);

  /** Copies within the device. */
  void copy(
      DeviceMemory target, long targetOffset, DeviceMemory source, long sourceOffset, long count);

  /**
   * Sets {@code target[i] = left[i] op right[i]}. The target may be either operand.
   *
   * @param op an operator that is its own {@link ReduceOp#combiner}
   */
  void reduce(
      ReduceOp op,
      DeviceMemory target,
      long targetOffset,
      DeviceMemory left,
      long leftOffset,
      DeviceMemory right,
      long rightOffset,
      long count);

  /**
   * Applies an operator's last step, which follows the combining of all ranks, in place. AVG
   * divides by {@code ranks}, integers truncating; a scaled sum multiplies by {@link
   * ReduceOp#factor}, taken as a {@code float} unless the type is FLOAT64 or COMPLEX128.
   *
   * @param op an operator that is not its own {@link ReduceOp#combiner}
   */
  void finish(ReduceOp op, DeviceMemory memory, long offset, long count, int ranks);

  /**
   * Folds {@code operands} runs of {@code count} elements, which lie end to end in the source, from
   * the first to the last, and applies the operator's last step as if there were {@code operands}
   * ranks. 8- and 16-bit floats stay in 32 bits throughout and are rounded once. The source is
   * unchanged and disjoint from the target.
   *
   * @param op any built-in operator
   * @param operands 2 or more
   */
  void fold(
      ReduceOp op,
      DeviceMemory target,
      long targetOffset,
      DeviceMemory source,
      long sourceOffset,
      int operands,
      long count);

  /** Waits until this thread's earlier calls have taken effect. */
  default void synchronize() {}

  /**
   * Returns host memory that {@link #read} and {@link #write} are fastest with, such as pinned
   * memory. Any thread may use it, until it is given to {@link #freeStaging}.
   */
  default HostMemory allocateStaging(long bytes) {
    return HostMemory.of(Arena.ofAuto().allocate(bytes, 64));
  }

  /** Frees memory from {@link #allocateStaging}, once. */
  default void freeStaging(HostMemory memory) {}
}
