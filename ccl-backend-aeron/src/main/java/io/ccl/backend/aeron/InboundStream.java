package io.ccl.backend.aeron;

import io.aeron.AeronCounters;
import io.aeron.Image;
import io.aeron.Subscription;
import io.aeron.logbuffer.ControlledFragmentHandler;
import io.aeron.logbuffer.Header;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.Group;
import io.ccl.spi.HostMemory;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import org.agrona.DirectBuffer;
import org.agrona.LangUtil;
import org.agrona.concurrent.status.CountersReader;
import org.jspecify.annotations.Nullable;

/**
 * One lane from one peer: an Aeron subscription. It uses no log memory until the peer publishes.
 */
final class InboundStream implements ControlledFragmentHandler {
  private static final long SUBSCRIBE_PAUSE_NANOS = 50_000;

  private final DriverClient client;
  private final boolean sharesLog;
  private @Nullable Subscription subscription;
  private volatile @Nullable Image image;
  private volatile @Nullable String gap;
  private final TermViews terms = new TermViews();

  /** How much of the frame at the image's position has been consumed. */
  private int frameOffset;

  // The arguments and results of the poll in progress.
  private @Nullable FragmentSink sink;
  private int consumed;
  private @Nullable Throwable thrown;

  /** Makes one that receives nothing until {@link #subscribe} is called. */
  InboundStream(DriverClient client, MediaType kind) {
    this.client = client;
    this.sharesLog = kind == MediaType.IPC;
  }

  /**
   * Subscribes to exactly one stream and session. It waits for the driver, so use it only while a
   * communicator opens.
   */
  void subscribe(AeronNode node, String channel, int stream, int session, Group group) {
    String uri = channel + "|session-id=" + session + "|rejoin=false|tether=true|sparse=false";
    node.lock().lock();
    try {
      long id = client.aeron().asyncAddSubscription(uri, stream, this::onImage, null);
      try {
        while (!tryTakeSubscription(node, id)) {
          // Release the lock while waiting, because other communicators need the driver.
          node.lock().unlock();
          try {
            group.checkAlive();
            LockSupport.parkNanos(SUBSCRIBE_PAUSE_NANOS);
          } finally {
            node.lock().lock();
          }
        }
      } finally {
        if (subscription == null) {
          client.aeron().asyncRemoveSubscription(id);
        }
      }
    } finally {
      node.lock().unlock();
    }
  }

  private boolean tryTakeSubscription(AeronNode node, long id) {
    node.runUntilIdle();
    if (!client.hasEvents()) {
      node.call(client, () -> subscription = client.aeron().getSubscription(id));
    }
    return subscription != null;
  }

  boolean isOpen() {
    return image != null;
  }

  /** Returns what the sink returned, or -1 if no frame has arrived. */
  int receive(FragmentSink target) {
    Image open = image;
    if (open == null) {
      return -1;
    }
    sink = target;
    consumed = -1;
    // A poll that meets the padding at the end of a term stops there.
    long before = open.position();
    open.controlledPoll(this, 1);
    if (consumed < 0 && open.position() != before) {
      open.controlledPoll(this, 1);
    }
    sink = null;
    Throwable failure = thrown;
    if (failure != null) {
      thrown = null;
      LangUtil.rethrowUnchecked(failure);
    }
    return consumed;
  }

  boolean hasFragment() {
    return receive((_, _, _, _) -> 0) >= 0;
  }

  @Override
  public Action onFragment(DirectBuffer buffer, int offset, int length, Header header) {
    consumed = 0;
    try {
      // Unlink the log at the first frame: only that proves that the publisher's process has mapped
      // it.
      if (sharesLog && terms.isUnused()) {
        client.unlinkLog(Objects.requireNonNull(image).correlationId());
      }
      HostMemory term = terms.of(buffer);
      long start = TermViews.offset(term, buffer, offset + frameOffset);
      consumed =
          (int)
              Objects.requireNonNull(sink)
                  .accept(header.reservedValue(), term, start, length - frameOffset);
    } catch (Throwable e) {
      // Rethrown after the poll. If it passed through Aeron, Aeron would skip the frame.
      thrown = e;
    }
    frameOffset += consumed;
    if (frameOffset < length) {
      return Action.ABORT;
    }
    frameOffset = 0;
    return Action.BREAK;
  }

  /** Returns the position up to which a UDP stream has arrived without a gap. Thread-safe. */
  long arrivedPosition() {
    Image open = image;
    if (open == null) {
      return 0;
    }
    CountersReader counters = client.aeron().countersReader();
    int counter =
        counters.findByTypeIdAndRegistrationId(
            AeronCounters.DRIVER_RECEIVER_POS_TYPE_ID, open.correlationId());
    return counter == CountersReader.NULL_COUNTER_ID ? 0 : counters.getCounterValue(counter);
  }

  /** Returns why the stream has ended or broken, or null. */
  @Nullable String failure() {
    Image open = image;
    if (open == null || gap != null) {
      return gap;
    }
    if (open.isEndOfStream()) {
      return "its Aeron stream has ended";
    }
    return open.isClosed() ? "its Aeron stream fell silent (CCL_HEARTBEAT_TIMEOUT)" : null;
  }

  /**
   * Unsubscribes, unless this is a UDP stream that has not ended yet. If the driver missed the end,
   * it would keep the stream's log for the whole heartbeat timeout. The caller holds the node's
   * lock.
   *
   * @param deadlineNanos when to stop waiting: a dead peer's stream with unread frames never ends
   * @return whether it has unsubscribed
   */
  boolean tryClose(long deadlineNanos) {
    Image open = image;
    if (!sharesLog
        && System.nanoTime() - deadlineNanos < 0
        && open != null
        && !open.isClosed()
        && open.endOfStreamPosition() == Long.MAX_VALUE) {
      return false;
    }
    if (subscription != null) {
      subscription.close();
    }
    return true;
  }

  private void onImage(Image found) {
    // Accept only the first image, and only from position 0. Any other would skip bytes.
    if (image == null && found.joinPosition() == 0) {
      image = found;
    } else {
      gap = "its Aeron stream was interrupted, and resumed with bytes missing";
    }
    if (!sharesLog) {
      client.unlinkLog(found.correlationId());
    }
  }
}
