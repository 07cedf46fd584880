package io.ccl.spi;

/** A run of bytes in some memory space. It is opaque to all but the device that made it. */
public interface DeviceMemory {
  /** Returns the length in bytes. */
  long byteSize();

  /**
   * Returns an object that is the same for all memories that may overlap this one. With {@link
   * #position} it lets the runtime refuse overlapping arguments. Override both if two instances can
   * cover the same bytes.
   */
  default Object space() {
    return this;
  }

  /** Returns where this memory starts within its {@link #space}, in bytes. */
  default long position() {
    return 0;
  }

  /**
   * Returns whether the device itself orders the calls that use this memory, as on a CUDA stream.
   * Such calls may be pending on the same bytes together, and are offered to {@link
   * NativeCollectives#launchEarly}.
   */
  default boolean isQueued() {
    return false;
  }
}
