package io.ccl.backend.cpu.ring;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;

/**
 * The part of a link that carries fragments from one writer to one reader.
 *
 * <pre>
 *    0  cells that the reader has finished with             written by the reader
 *    8  the reader's request for help with a loan            see HelpedReceive
 *  128  whether the writer has revoked its loan             written by the writer
 *  256  whether the reader is writing into that loan        written by the reader
 *  384  32 cells of 128 bytes, used in turn                 written by the writer
 *         0  header: number (32 bits), kind (3), slot (2), length (27); stored last, with release
 *         8  stamp
 *        16  INLINE: the payload.  LOAN and SHARE: ticket, offset, length
 * 4480  payloads of BULK cells, each where the last ended, rounded up to a cache line
 * </pre>
 *
 * So a short fragment arrives with its header, in the one cache line that the reader polls.
 */
final class RingBuffer {
  static final int FINISHED = 0;
  static final int REVOKED = 128;
  static final int WRITING = 256;
  static final int CELLS = 32;
  static final int STAMP = 8;
  static final int PAYLOAD = 16;
  static final int INLINE_BYTES = 112;
  static final int LOAN_TICKET = 16;
  static final int LOAN_OFFSET = 24;
  static final int LOAN_LENGTH = 32;

  // Kinds of cell. They differ in where the payload is: in the cell, in the ring's payload area, in
  // a swap slot, or in lent memory (LOAN to read it, SHARE for a SharedReduction).
  static final int INLINE = 0;
  static final int BULK = 1;
  static final int SLOT = 2;
  static final int LOAN = 3;
  static final int SHARE = 4;

  private static final int FIRST_CELL = 384;
  private static final int CELL_BYTES = 128;
  private static final int LINE = 64;
  private static final int SLOT_SHIFT = 27;
  private static final int KIND_SHIFT = 29;
  static final int BULK_START = FIRST_CELL + CELLS * CELL_BYTES;

  // Only for compareAndSet. Other words are accessed through a LongBuffer and ordered by fences: a
  // new JVM spends far longer interpreting and compiling a VarHandle, and a segment's accessors
  // slow
  // down once it has seen other kinds of segment. The words are aligned, so each access is atomic.
  private static final VarHandle LONGS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  /** This ring's offset in the link's memory. */
  final int start;

  final int bulkBytes;
  private final ByteBuffer bytes;
  private final LongBuffer words;

  RingBuffer(MemorySegment link, LinkLayout layout, boolean fromLower) {
    this.start = fromLower ? 0 : layout.ringBytes();
    this.bulkBytes = layout.bulkBytes();
    this.bytes = link.asSlice(start, BULK_START).asByteBuffer().order(ByteOrder.nativeOrder());
    this.words = bytes.asLongBuffer();
  }

  static int cell(long index) {
    return FIRST_CELL + ((int) index & (CELLS - 1)) * CELL_BYTES;
  }

  static long header(long index, int kind, int slot, long length) {
    return ((index + 1) << Integer.SIZE)
        | ((long) kind << KIND_SHIFT)
        | ((long) slot << SLOT_SHIFT)
        | length;
  }

  static boolean isHeaderOf(long header, long index) {
    return (int) (header >>> Integer.SIZE) == (int) (index + 1);
  }

  static int kind(long header) {
    return (int) header >>> KIND_SHIFT;
  }

  static int slot(long header) {
    return ((int) header >>> SLOT_SHIFT) & (SwapSlots.COUNT - 1);
  }

  static int length(long header) {
    return (int) header & ((1 << SLOT_SHIFT) - 1);
  }

  static long padded(long length) {
    return (length + LINE - 1) & -LINE;
  }

  /** Returns half the length, rounded down to a cache line: where two ranks split a range. */
  static long half(long length) {
    return (length / 2) & -LINE;
  }

  boolean compareAndSet(int offset, long expected, long value) {
    return LONGS.compareAndSet(bytes, offset, expected, value);
  }

  long get(int offset) {
    return words.get(offset >> 3);
  }

  long getAcquire(int offset) {
    long value = get(offset);
    VarHandle.acquireFence();
    return value;
  }

  long getVolatile(int offset) {
    return getAcquire(offset);
  }

  void set(int offset, long value) {
    words.put(offset >> 3, value);
  }

  void setRelease(int offset, long value) {
    VarHandle.releaseFence();
    set(offset, value);
  }

  void setVolatile(int offset, long value) {
    setRelease(offset, value);
    VarHandle.fullFence();
  }
}
