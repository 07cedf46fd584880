package io.ccl.testkit.data;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.spi.DeviceBuffers;
import io.ccl.spi.DeviceMemory;
import java.lang.foreign.MemorySegment;
import java.util.function.LongUnaryOperator;

/**
 * A buffer with guard elements on both sides. It keeps a copy of its initial contents, to detect
 * stray writes.
 */
public final class GuardedBuffer<T> implements AutoCloseable {
  /** The initial contents of guard elements and of output buffers. */
  public static final LongUnaryOperator FILLER = index -> 0x5a5a5a5a5a5a5a5aL ^ (index & 15);

  private static final int TRAILING_BYTES = 128;

  private final String name;
  private final DataType<T> type;
  private final DeviceBuffer<T> whole;
  private final MemorySegment initial;
  private final long leadingGuards;
  private final long count;

  /**
   * Makes a buffer whose elements start after {@code leadingGuards} guard elements.
   *
   * @param name the buffer's name in failure messages
   * @param content gives the bits at each index
   */
  public GuardedBuffer(
      String name,
      BufferAllocator allocator,
      Storage storage,
      DataType<T> type,
      long leadingGuards,
      long count,
      LongUnaryOperator content) {
    long cells = leadingGuards + count + TRAILING_BYTES / type.byteSize();
    this.name = name;
    this.type = type;
    this.leadingGuards = leadingGuards;
    this.count = count;
    this.initial = MemorySegment.ofArray(new byte[Math.toIntExact(cells * type.byteSize())]);
    for (long index = -leadingGuards; index < cells - leadingGuards; index++) {
      LongUnaryOperator source = index >= 0 && index < count ? content : FILLER;
      ElementBits.set(type, initial, leadingGuards + index, source.applyAsLong(index));
    }
    this.whole = storage.make(allocator, type, cells);
    whole.write(initial);
  }

  /** Returns the elements, without the guards. */
  public DeviceBuffer<T> buffer() {
    return whole.slice(leadingGuards, count);
  }

  public DeviceMemory memory() {
    return DeviceBuffers.memory(whole);
  }

  /** Returns where the elements start in the {@link #memory}, in bytes. */
  public long offset() {
    return leadingGuards * type.byteSize();
  }

  /** Fails unless the elements are the expected bits. The guards are not looked at. */
  public void expectElements(LongUnaryOperator expected) {
    compare(name, type, readBack().asSlice(offset(), count * type.byteSize()), expected);
  }

  /** Fails unless the elements are the expected bits and the guards are untouched. */
  public void expect(LongUnaryOperator expected) {
    compare(name, type, written(0, count), expected);
  }

  public void expectUnchanged() {
    written(0, 0);
  }

  /** Returns a copy of a range, and fails if anything outside it has changed. */
  public MemorySegment written(long from, long length) {
    MemorySegment now = readBack();
    long start = (leadingGuards + from) * type.byteSize();
    long end = start + length * type.byteSize();
    expectUnchanged(now, 0, start);
    expectUnchanged(now, end, now.byteSize());
    return now.asSlice(start, end - start);
  }

  /** Fails at the first element that is not as expected. */
  public static void compare(
      String name, DataType<?> type, MemorySegment actual, LongUnaryOperator expected) {
    for (long index = 0; index < actual.byteSize() / type.byteSize(); index++) {
      long found = ElementBits.get(type, actual, index);
      long wanted = ElementBits.truncate(type, expected.applyAsLong(index));
      if (found != wanted) {
        throw new AssertionError(
            "%s[%d] is %s, but should be %s"
                .formatted(
                    name, index, ElementBits.show(type, found), ElementBits.show(type, wanted)));
      }
    }
  }

  @Override
  public void close() {
    whole.close();
  }

  private MemorySegment readBack() {
    MemorySegment now = MemorySegment.ofArray(new byte[(int) initial.byteSize()]);
    whole.read(now);
    return now;
  }

  private void expectUnchanged(MemorySegment now, long start, long end) {
    long differs = MemorySegment.mismatch(now, start, end, initial, start, end);
    if (differs >= 0) {
      throw new AssertionError(
          "%s[%d] was written, but must be left alone (the buffer has %d elements)"
              .formatted(name, (start + differs) / type.byteSize() - leadingGuards, count));
    }
  }
}
