package io.ccl.backend.cpu.ring;

import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The memory of one lane from one writer to one reader, all zero at first.
 *
 * <pre>
 *    0  cells that the reader has finished with          written by the reader
 *  128  whether the writer has taken back its loan       written by the writer
 *  256  32 cells of 128 bytes, used in turn              written by the writer
 *         0  header: number (32 bits), kind (2), length (30); stored last, with release
 *         8  stamp
 *        16  INLINE: the payload.  LOAN: ticket, offset, length
 * 4352  payloads of BULK cells, each where the last ended, rounded up to a cache line
 * </pre>
 *
 * A short fragment thus reaches the reader with its flag, in the one cache line that it polls.
 */
public final class Ring {
  static final int FINISHED = 0;
  static final int REVOKED = 128;
  static final int CELLS = 32;
  static final int STAMP = 8;
  static final int PAYLOAD = 16;
  static final int INLINE_BYTES = 112;
  static final int LOAN_OFFSET = 24;
  static final int LOAN_LENGTH = 32;
  static final int INLINE = 0;
  static final int BULK = 1;
  static final int LOAN = 2;

  private static final int FIRST_CELL = 256;
  private static final int CELL_BYTES = 128;
  private static final int LINE = 64;
  private static final int LENGTH_BITS = 30;
  static final int BULK_START = FIRST_CELL + CELLS * CELL_BYTES;

  // A buffer's accessors make no virtual call, so other kinds of segment cannot slow them down.
  private static final VarHandle LONGS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  final HostMemory memory;
  final int bulkBytes;
  private final ByteBuffer words;

  /** The segment is native, aligned to 128 bytes, and {@link #byteSize} long for a power of two. */
  public Ring(MemorySegment segment) {
    this.memory = HostMemory.of(segment);
    this.bulkBytes = (int) segment.byteSize() - BULK_START;
    this.words = segment.asByteBuffer();
  }

  public static long byteSize(int bulkBytes) {
    return (long) BULK_START + bulkBytes;
  }

  static int cell(long index) {
    return FIRST_CELL + ((int) index & (CELLS - 1)) * CELL_BYTES;
  }

  static long header(long index, int kind, long length) {
    return ((index + 1) << Integer.SIZE) | ((long) kind << LENGTH_BITS) | length;
  }

  static boolean isHeaderOf(long header, long index) {
    return (int) (header >>> Integer.SIZE) == (int) (index + 1);
  }

  static int kind(long header) {
    return (int) header >>> LENGTH_BITS;
  }

  static int length(long header) {
    return (int) header & ((1 << LENGTH_BITS) - 1);
  }

  static long padded(long length) {
    return (length + LINE - 1) & -LINE;
  }

  long get(int offset) {
    return (long) LONGS.get(words, offset);
  }

  long getAcquire(int offset) {
    return (long) LONGS.getAcquire(words, offset);
  }

  void set(int offset, long value) {
    LONGS.set(words, offset, value);
  }

  void setRelease(int offset, long value) {
    LONGS.setRelease(words, offset, value);
  }
}
