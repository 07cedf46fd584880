package mpjbuf;

/** Makes the memory for MPJ Express's {@code Pack} and {@code Unpack}. */
public final class BufferFactory {
  private BufferFactory() {}

  /** Returns that many bytes. */
  public static RawBuffer create(int size) {
    return new RawBuffer(size);
  }

  /** Does nothing: the garbage collector frees the memory. */
  public static void destroy(RawBuffer buffer) {}
}
