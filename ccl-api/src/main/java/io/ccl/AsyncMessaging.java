package io.ccl;

import io.ccl.internal.Messages;
import io.ccl.internal.Transfer.Fit;

/** The non-blocking forms of {@link Messaging}, under the rules of {@link AsyncCommunicator}. */
public final class AsyncMessaging {
  private final Messages messages;
  private final Transfers transfers;

  AsyncMessaging(Messages messages, Arguments arguments) {
    this.messages = messages;
    this.transfers = new Transfers(messages, arguments, false);
  }

  /** Starts {@link Messaging#sendSynchronous}. */
  public <T> Request sendSynchronous(DeviceBuffer<T> data, int destination, long tag) {
    return new Request(messages.start(transfers.sendSynchronous(data, destination, tag)));
  }

  /** Starts {@link Messaging#receive}. */
  public <T> ValueRequest<Received> receive(DeviceBuffer<T> data, MessageSelector selector) {
    return receive(data, Fit.EXACT, selector);
  }

  /** Starts {@link Messaging#receiveUpTo}. */
  public <T> ValueRequest<Received> receiveUpTo(DeviceBuffer<T> room, MessageSelector selector) {
    return receive(room, Fit.UP_TO, selector);
  }

  /** Starts {@link Messaging#receiveTruncating}. */
  public <T> ValueRequest<Received> receiveTruncating(
      DeviceBuffer<T> room, MessageSelector selector) {
    return receive(room, Fit.TRUNCATE, selector);
  }

  /** Starts {@link Messaging#receiveVariable}. */
  public <T> ValueRequest<Message<T>> receiveVariable(DataType<T> type, MessageSelector selector) {
    return new ValueRequest<>(
        messages.start(transfers.receiveVariable(type, selector)), Message<T>::new);
  }

  private ValueRequest<Received> receive(DeviceBuffer<?> room, Fit fit, MessageSelector selector) {
    return new ValueRequest<>(
        messages.start(transfers.receive(room, fit, selector)), Received::new);
  }
}
