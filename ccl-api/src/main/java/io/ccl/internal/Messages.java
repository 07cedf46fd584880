package io.ccl.internal;

import io.ccl.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Point-to-point messages. */
public interface Messages {
  /** Starts a transfer for the progress thread. */
  Pending<Delivery> start(Transfer transfer);

  /** Runs a transfer to its end. */
  Delivery run(Transfer transfer);

  /**
   * A send, a receive, or both at once.
   *
   * @param send null if nothing is sent
   * @param receive null if nothing is received
   */
  record Transfer(@Nullable Send send, @Nullable Receive receive) {}

  /** Parts that go as one message. */
  record Send(DataType<?> type, List<? extends Buffer<?>> parts, int destination, long tag) {}

  /** Parts that one message fills. */
  record Receive(
      DataType<?> type, List<? extends Buffer<?>> parts, Fit fit, int source, long tag) {}

  /** How the length of a message must relate to the room for it. */
  enum Fit {
    EXACT,
    UP_TO,
    ALLOCATE
  }

  /**
   * What was received, or for a mere send what was sent.
   *
   * @param allocated the new buffer, for {@link Fit#ALLOCATE}
   */
  record Delivery(int source, long tag, long count, @Nullable Buffer<?> allocated) {}
}
