package io.ccl.testkit.transport;

import static io.ccl.DataType.INT32;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.GuardedBuffer;

/** Checks that the fragments, in order, are the sender's int32 test data. */
final class CheckingSink implements FragmentSink {
  private final Data data;
  private final int sender;
  private long received;

  CheckingSink(Data data, int sender) {
    this.data = data;
    this.sender = sender;
  }

  @Override
  public long accept(long stamp, HostMemory memory, long offset, long bytes) {
    long first = received / Integer.BYTES;
    GuardedBuffer.compare(
        "what came from element " + first + " on",
        INT32,
        memory.segment().asSlice(offset, bytes),
        i -> data.at(sender, first + i));
    received += bytes;
    return bytes;
  }

  /** Returns the number of bytes received so far. */
  long received() {
    return received;
  }
}
