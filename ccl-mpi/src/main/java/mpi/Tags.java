package mpi;

import io.ccl.Communicator;
import io.ccl.MessageSelector;
import io.ccl.Received;

/**
 * Maps MPI's tags to ccl's, which have 64 bits:
 *
 * <pre>
 *   bit 63         set on the messages of neighbour collectives, which MPI.ANY_TAG must not match
 *   bits 32 to 62  the number of objects, so that a probe can tell it without deserializing
 *   bit 31         set if the message holds serialized objects
 *   bits 0 to 30   the program's tag
 * </pre>
 */
final class Tags {
  private static final long INTERNAL = 1L << 63;
  private static final long OBJECTS = 1L << 31;
  private static final long PROGRAM = Integer.MAX_VALUE;

  private Tags() {}

  static long ofSend(int tag, Region data) {
    Checks.notNegative(tag, "the tag", MPI.ERR_TAG);
    return data.layout().holdsObjects() ? data.bytes() << 32 | OBJECTS | tag : tag;
  }

  static long internal(int tag) {
    return INTERNAL | tag;
  }

  /**
   * Returns what a receive or a probe matches.
   *
   * @param objects whether messages of objects must match; an exact tag, which is faster, misses
   *     them
   */
  static MessageSelector selector(Context context, int source, int tag, boolean objects) {
    int from =
        source == MPI.ANY_SOURCE
            ? Communicator.ANY_SOURCE
            : Checks.index(source, context.size, "the source", MPI.ERR_RANK);
    MessageSelector selector;
    if (tag == MPI.ANY_TAG) {
      selector = MessageSelector.masked(from, 0, INTERNAL);
    } else {
      Checks.notNegative(tag, "the tag", MPI.ERR_TAG);
      selector =
          objects
              ? MessageSelector.masked(from, tag, INTERNAL | PROGRAM)
              : MessageSelector.of(from, tag);
    }
    // A listener thread may rightly wait for as long as the job runs.
    boolean listens = (source == MPI.ANY_SOURCE || tag == MPI.ANY_TAG) && !Job.onMainThread();
    return listens ? selector.withoutDeadline() : selector;
  }

  static boolean holdsObjects(long tag) {
    return (tag & OBJECTS) != 0;
  }

  static Status status(Received message) {
    long tag = message.tag();
    long length = holdsObjects(tag) ? tag >>> 32 : message.count();
    return new Status(message.source(), (int) (tag & PROGRAM), length);
  }
}
