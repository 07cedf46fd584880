package io.ccl.runtime.engine;

import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Step;
import io.ccl.internal.Tally;
import io.ccl.runtime.calls.CallLog;
import io.ccl.runtime.control.Membership;
import io.ccl.runtime.memory.Kernels;
import io.ccl.runtime.memory.LaneSender;
import io.ccl.runtime.memory.Scratch;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Moves a round's data over the transport, checking each fragment's stamp before it is used. */
final class TransportRounds implements FragmentSink {
  private final Membership membership;
  private final CallLog log;
  private final RankTransport transport;
  private final LaneSender sender;
  private final Areas areas;
  private final CallWait wait;
  private final Scratch spill;
  private final long[] sent;

  // The receive in progress, for the sink.
  private @Nullable Step receiving;
  private @Nullable Kernels kernels;
  private long stamp;
  private long received;
  private boolean spilling;
  private boolean wrongStamp;
  private long launches;

  TransportRounds(Wiring wiring, Areas areas, CallWait wait, Scratch spill) {
    this.membership = wiring.membership();
    this.log = membership.calls();
    this.transport = wiring.transport();
    this.sender = new LaneSender(transport, Lane.COLLECTIVE, wiring.memory(), membership.size());
    this.areas = areas;
    this.wait = wait;
    this.spill = spill;
    this.sent = new long[membership.size()];
  }

  @SuppressWarnings("ReferenceEquality")
  void bind(Kernels newKernels, long newStamp) {
    if (kernels != newKernels) {
      kernels = newKernels;
    }
    stamp = newStamp;
  }

  void run(Round round, Tally tally) {
    Step[] sends = round.sends();
    Step[] receives = round.receives();
    int unsent = sends.length;
    int next = 0;
    for (int i = 0; i < sends.length; i++) {
      sent[i] = 0;
    }
    received = 0;
    launches = 0;
    spilling = false;
    wait.reset();
    while (true) {
      long moved = 0;
      for (int i = 0; unsent > 0 && i < sends.length; i++) {
        long left = areas.bytes(sends[i].count()) - sent[i];
        if (left > 0) {
          long taken = send(sends[i], sent[i], left);
          sent[i] += taken;
          moved += taken;
          tally.bytesSent += taken;
          unsent -= taken == left ? 1 : 0;
        }
      }
      log.timeStart();
      if (next < receives.length) {
        if (received == 0) {
          spilling = unsent > 0 && round.overwritesSend();
        }
        long taken = receive(receives[next]);
        received += taken;
        moved += taken;
        tally.bytesReceived += taken;
        if (received == areas.bytes(receives[next].count())) {
          received = 0;
          next++;
        }
      }
      if (unsent == 0 && next == receives.length) {
        break;
      }
      if (moved > 0) {
        wait.reset();
      } else if (wait.idle()) {
        wait.stalled(awaited(round, next));
      }
    }
    if (spilling) {
      absorbSpill(receives[0]);
    }
    tally.reductionLaunches += launches;
  }

  private long send(Step step, long skip, long bytes) {
    return sender.trySend(
        step.peer(),
        stamp,
        areas.memory(step.source()),
        areas.offset(step.source(), step.sourceOffset()) + skip,
        bytes);
  }

  @SuppressWarnings("ReferenceEquality")
  private long receive(Step step) {
    if (receiving != step) {
      receiving = step;
    }
    long taken = transport.tryReceive(Lane.COLLECTIVE, step.peer(), this);
    if (wrongStamp) {
      throw membership.wrongStamp(step.peer());
    }
    return taken;
  }

  @Override
  @SuppressWarnings("NullAway") // Both fields are set before the transport is asked.
  public long accept(long fragmentStamp, HostMemory memory, long offset, long bytes) {
    Step step = receiving;
    long expected = areas.bytes(step.count());
    if (fragmentStamp != stamp || bytes > expected - received) {
      wrongStamp = true;
      return 0;
    }
    if (spilling) {
      // The send still needs the old values.
      kernels.copy(spill.atLeast(expected), received, memory, offset, areas.count(bytes));
    } else {
      areas.absorb(step, kernels, received, memory, offset, areas.count(bytes));
      launches += step.kind() == Step.Kind.RECEIVE ? 0 : 1;
    }
    return bytes;
  }

  @SuppressWarnings("NullAway")
  private void absorbSpill(Step step) {
    areas.absorb(step, kernels, 0, spill.atLeast(0), 0, step.count());
    launches++;
  }

  /** Returns once what was sent needs no more calls to arrive. */
  void flush() {
    if (!transport.flush(Lane.COLLECTIVE)) {
      wait.reset();
      while (!transport.flush(Lane.COLLECTIVE)) {
        if (wait.idle()) {
          wait.stalledOnAll();
        }
      }
    }
  }

  private List<Integer> awaited(Round round, int nextReceive) {
    List<Integer> peers = new ArrayList<>();
    if (nextReceive < round.receives().length) {
      peers.add(round.receives()[nextReceive].peer());
    }
    for (int i = 0; i < round.sends().length; i++) {
      Step step = round.sends()[i];
      if (sent[i] < areas.bytes(step.count()) && !peers.contains(step.peer())) {
        peers.add(step.peer());
      }
    }
    return peers;
  }

  void free() {
    sender.free();
  }
}
