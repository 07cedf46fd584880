package mpi;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The operations for which the program will not wait: those of freed requests, and buffered sends.
 * Each is concluded by a later call that finds it done.
 */
final class Detached {
  /**
   * MPI libraries send a short message without using the attached buffer, and programs rely on it.
   */
  private static final long UNCOUNTED_BYTES = 64 << 10;

  private record BufferedSend(Operation operation, long bytes) {}

  private static final Queue<Operation> FREED = new ConcurrentLinkedQueue<>();
  private static final Queue<BufferedSend> BUFFERED = new ArrayDeque<>();
  private static volatile boolean anyFreed;
  private static @Nullable Object attached;
  private static long bufferedBytes;

  private Detached() {}

  static synchronized void free(Operation operation) {
    FREED.add(operation);
    anyFreed = true;
    concludeFreed();
  }

  /** Runs after each call that may tell the program that a freed receive has ended. */
  static void concludeFreed() {
    if (anyFreed) {
      sweep();
    }
  }

  private static synchronized void sweep() {
    for (Iterator<Operation> each = FREED.iterator(); each.hasNext(); ) {
      Operation operation = each.next();
      if (operation.isDone()) {
        each.remove();
        operation.await();
      }
    }
    anyFreed = !FREED.isEmpty();
  }

  /** The copies are kept on the heap, so the program's buffer only sets a limit to them. */
  static synchronized void attach(Object buffer) {
    attached = buffer;
  }

  /** Waits for the buffered sends, and returns what was attached. */
  static @Nullable Object detach() {
    List<Operation> sends = new ArrayList<>();
    Object buffer;
    synchronized (Detached.class) {
      BUFFERED.forEach(send -> sends.add(send.operation));
      buffer = attached;
      BUFFERED.clear();
      bufferedBytes = 0;
      attached = null;
    }
    Operation.awaitAll(sends);
    return buffer;
  }

  /** Starts the send of a copy of that many bytes, if there is room for it. */
  static synchronized void sendBuffered(long bytes, Supplier<Operation> start) {
    long room = attached == null ? 0 : Memory.capacity(attached);
    reclaim(bufferedBytes + bytes > room + UNCOUNTED_BYTES);
    if (bufferedBytes + bytes > room + UNCOUNTED_BYTES) {
      throw new MPIException(
          MPI.ERR_BUFFER,
          "a buffered send of "
              + bytes
              + " bytes does not fit: the attached buffer has "
              + room
              + ", and earlier sends still use "
              + bufferedBytes
              + "; attach a larger one");
    }
    BUFFERED.add(new BufferedSend(start.get(), bytes));
    bufferedBytes += bytes;
  }

  /** Drops the sends that have ended: all of them, or only those before the first that has not. */
  private static void reclaim(boolean all) {
    for (Iterator<BufferedSend> each = BUFFERED.iterator(); each.hasNext(); ) {
      BufferedSend send = each.next();
      if (send.operation.isDone()) {
        each.remove();
        bufferedBytes -= send.bytes;
        send.operation.await();
      } else if (!all) {
        return;
      }
    }
  }

  static synchronized void clear() {
    FREED.clear();
    BUFFERED.clear();
    anyFreed = false;
    attached = null;
  }
}
