package mpi;

import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The non-blocking sends that may still be reading a program's own memory. MPI forbids receiving
 * into such memory, but MPJ Express copies what it sends, so its programs do. The data then arrives
 * in a copy, which is stored only once those sends have ended.
 */
final class PendingSends {
  private static final Map<io.ccl.Request, DeviceBuffer<Byte>> READING = new ConcurrentHashMap<>();

  private PendingSends() {}

  /** Returns the operation of a send from the program's own memory. */
  static Operation track(Context context, io.ccl.Request send, DeviceBuffer<Byte> data) {
    if (send.isDone()) {
      return Operation.of(context, send);
    }
    READING.put(send, data);
    return new Operation(
        context,
        List.of(send),
        () -> {
          READING.remove(send);
          return Status.empty();
        });
  }

  /** Waits for the sends that read any of a contiguous region. */
  static void awaitReadersOf(Region room) {
    if (READING.isEmpty() || !room.isDirect()) {
      return;
    }
    MemorySegment written = room.view(DataType.INT8).asSegment();
    READING.forEach(
        (send, data) -> {
          if (written.asOverlappingSlice(data.asSegment()).isPresent()) {
            send.await();
          }
        });
  }

  static void clear() {
    READING.clear();
  }
}
