package mpjbuf;

import java.nio.ByteBuffer;

/** The bytes that MPJ Express's {@code Pack} writes, which are then sent as {@code MPI.PACKED}. */
public final class Buffer {
  private final RawBuffer memory;
  private final ByteBuffer bytes;

  /** Makes a buffer of that many bytes. */
  public Buffer(int capacity) {
    this(BufferFactory.create(capacity), 0, capacity);
  }

  /** Makes a buffer of the bytes of {@code memory} from {@code offset} up to {@code capacity}. */
  public Buffer(RawBuffer memory, int offset, int capacity) {
    this.memory = memory;
    bytes = ByteBuffer.wrap(memory.bytes()).slice(offset, capacity - offset);
  }

  /** Returns the memory that it was made from. */
  public RawBuffer getStaticBuffer() {
    return memory;
  }

  /** Returns a view of the packed bytes. */
  public ByteBuffer bytes() {
    return bytes;
  }
}
