package mpjbuf;

import org.jspecify.annotations.Nullable;

/** Memory from {@link BufferFactory}, from which to make a {@link Buffer}. */
public final class RawBuffer {
  private final int size;
  private byte @Nullable [] bytes;

  RawBuffer(int size) {
    this.size = size;
  }

  /** Programs expect making one to be cheap, since MPJ Express takes them from a pool. */
  synchronized byte[] bytes() {
    if (bytes == null) {
      bytes = new byte[size];
    }
    return bytes;
  }
}
