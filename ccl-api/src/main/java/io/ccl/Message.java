package io.ccl;

import io.ccl.internal.Transfer;
import java.util.Objects;

/**
 * A message in a buffer that was allocated for it, which the caller closes.
 *
 * @param <T> the class that stands for the element type, as in {@link DataType}
 */
public final class Message<T> extends Received implements AutoCloseable {
  private final DeviceBuffer<T> data;

  @SuppressWarnings("unchecked") // The runtime allocated it with the type that was asked for.
  Message(Transfer done) {
    super(done);
    this.data = (DeviceBuffer<T>) Objects.requireNonNull(done.allocated);
  }

  /** Returns the elements. */
  public DeviceBuffer<T> data() {
    return data;
  }

  /** Closes the buffer. */
  @Override
  public void close() {
    data.close();
  }
}
