package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Messages;
import io.ccl.internal.Transfer;
import io.ccl.internal.Transfer.Fit;
import java.util.Optional;

/**
 * A {@link Communicator}'s further point-to-point calls: receives that choose their message by a
 * {@link MessageSelector}, probes, and synchronous sends. They exchange messages with the sends and
 * receives of the communicator itself, under the same rules.
 */
public final class Messaging {
  private final Messages messages;
  private final Transfers transfers;
  private final AsyncMessaging async;
  private final int size;

  Messaging(Messages messages, Arguments arguments, int size) {
    this.messages = messages;
    this.transfers = new Transfers(messages, arguments, true);
    this.async = new AsyncMessaging(messages, arguments);
    this.size = size;
  }

  /**
   * Lets any number of threads send, receive and probe on this communicator at once, while one
   * thread at a time makes its collectives. Call it before they start. It concerns this rank alone,
   * and lasts until the communicator closes. It has these effects:
   *
   * <ul>
   *   <li>Two ranks that are blocked on each other get a timeout, and not an immediate {@link
   *       MismatchException}, because another thread may yet make the missing call.
   *   <li>{@link Communicator#close} does not abort if another thread waits for a message. That
   *       thread gets a {@link CclException}.
   *   <li>{@link Communicator#lastStats} is undefined.
   *   <li>Messages between GPUs are staged through the host.
   * </ul>
   */
  public void allowConcurrentCalls() {
    messages.allowConcurrentCalls();
  }

  /** As {@link Communicator#send}, but returns only once a receive has matched the message. */
  public <T> void sendSynchronous(DeviceBuffer<T> data, int destination, long tag) {
    transfers.runSend(transfers.sendSynchronous(data, destination, tag));
  }

  /**
   * Receives a message that fills the buffer.
   *
   * @throws MismatchException if the message has another type or length
   */
  public <T> Received receive(DeviceBuffer<T> data, MessageSelector selector) {
    return receive(data, Fit.EXACT, selector);
  }

  /**
   * Receives a message that may be shorter than the buffer, whose rest is unchanged.
   *
   * @throws MismatchException if the message has another type, or is longer
   */
  public <T> Received receiveUpTo(DeviceBuffer<T> room, MessageSelector selector) {
    return receive(room, Fit.UP_TO, selector);
  }

  /**
   * Receives a message of any length, and drops the elements that do not fit. The result gives the
   * length that was sent, so the caller must compare that with the buffer's.
   *
   * @throws MismatchException if the message has another type
   */
  public <T> Received receiveTruncating(DeviceBuffer<T> room, MessageSelector selector) {
    return receive(room, Fit.TRUNCATE, selector);
  }

  /**
   * Receives a message of any length into a buffer that is allocated for it.
   *
   * @throws MismatchException if the message has another type
   */
  public <T> Message<T> receiveVariable(DataType<T> type, MessageSelector selector) {
    return transfers.runVariable(transfers.receiveVariable(type, selector));
  }

  /**
   * Waits for a message that no earlier receive takes, and returns its envelope. The message stays
   * for a later receive. If other threads receive too, use {@link #claim}.
   */
  public Received probe(MessageSelector selector) {
    return find(selector, Fit.PROBE, true).orElseThrow();
  }

  /** As {@link #probe}, but returns nothing if no such message has arrived. */
  public Optional<Received> tryProbe(MessageSelector selector) {
    return find(selector, Fit.PROBE, false);
  }

  /** As {@link #probe}, and sets the message aside for the caller, as {@code MPI_Mprobe} does. */
  public ClaimedMessage claim(MessageSelector selector) {
    return (ClaimedMessage) find(selector, Fit.CLAIM, true).orElseThrow();
  }

  /** As {@link #claim}, but returns nothing if no such message has arrived. */
  public Optional<ClaimedMessage> tryClaim(MessageSelector selector) {
    return find(selector, Fit.CLAIM, false).map(ClaimedMessage.class::cast);
  }

  /** Returns the non-blocking forms of the send and the receives. */
  public AsyncMessaging async() {
    return async;
  }

  private Received receive(DeviceBuffer<?> room, Fit fit, MessageSelector selector) {
    int source = selector.source();
    long count =
        selector.hasOneTag() && source >= 0 && source < size
            ? messages.tryReceive(Buffer.of(room, "data"), fit == Fit.EXACT, source, selector.tag())
            : Messages.DECLINED;
    return count != Messages.DECLINED
        ? new Received(source, selector.tag(), room.type(), count)
        : transfers.runReceive(transfers.receive(room, fit, selector));
  }

  private Optional<Received> find(MessageSelector selector, Fit fit, boolean waits) {
    Transfer transfer = transfers.probe(selector, fit, waits);
    try {
      messages.run(transfer);
      if (transfer.count == Transfer.NO_MESSAGE) {
        return Optional.empty();
      }
      return Optional.of(
          fit == Fit.CLAIM ? new ClaimedMessage(messages, transfer) : new Received(transfer));
    } finally {
      transfer.recycle();
    }
  }
}
