package io.ccl.runtime.p2p;

import io.ccl.internal.CallCounters;
import io.ccl.internal.Transfer;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.Completion;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.ProgressEngine;
import java.util.List;

/** The sends and receives of a prepared step. The thread holds the progress lock throughout. */
public final class PreparedMessages {
  private final MessageEngine engine;
  private final ProgressEngine progress;
  private final Lifecycle lifecycle;
  private final MessageRequest[] requests;
  private final Backoff backoff;

  public PreparedMessages(
      MessageEngine engine,
      ProgressEngine progress,
      Lifecycle lifecycle,
      List<Transfer> transfers) {
    this.engine = engine;
    this.progress = progress;
    this.lifecycle = lifecycle;
    this.backoff = lifecycle.newCountedBackoff();
    this.requests = transfers.toArray(new MessageRequest[0]);
  }

  public List<Transfer> transfers() {
    return List.of(requests);
  }

  /** Sets the tag that a transfer has on the wire, and that only its counterpart has too. */
  public void setWireTag(int index, long tag) {
    requests[index].prepared = true;
    requests[index].preparedTag = tag;
  }

  /**
   * Starts all transfers. The receives go first, because posting the first takes a memory fence,
   * which after a send would wait for the peer's cache line.
   */
  public void start() {
    for (MessageRequest request : requests) {
      if (request.receive.present) {
        start(request);
      }
    }
    for (MessageRequest request : requests) {
      if (request.send.present) {
        start(request);
      }
    }
  }

  private void start(MessageRequest request) {
    request.completion.reset();
    request.completion.useClock(progress.clockOfRunningCall());
    request.begin();
    engine.start(request);
  }

  /** Waits until all have ended, and adds what they moved to the running call's counters. */
  public void await() {
    CallCounters total = progress.counters();
    backoff.reset();
    for (MessageRequest request : requests) {
      Completion<Transfer> completion = request.completion;
      while ((request.sending || request.receiving) && !completion.hasFailed()) {
        if (engine.pump()) {
          backoff.reset();
        } else if (!backoff.spin()) {
          lifecycle.checkWait();
          backoff.rest();
        }
      }
      if (completion.hasFailed()) {
        lifecycle.checkAlive();
        throw lifecycle.closedException();
      }
      CallCounters own = completion.counters();
      if (total.steps == 0) {
        total.name(own.algorithm, own.transport);
        total.steps = 1;
      }
      total.bytesSent += own.bytesSent;
      total.bytesReceived += own.bytesReceived;
    }
  }
}
