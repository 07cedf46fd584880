package io.ccl.runtime.collective;

import static io.ccl.spi.RankTransport.GRANULE;

import io.ccl.algorithms.schedule.Round;
import io.ccl.algorithms.schedule.Step;
import io.ccl.internal.CallCounters;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.DeviceKernels;
import io.ccl.runtime.memory.LaneSender;
import io.ccl.runtime.memory.ScratchBuffer;
import io.ccl.runtime.progress.ClosedArenas;
import io.ccl.runtime.trace.CallLog;
import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Moves a round's data over the transport, checking each fragment's stamp before it is used. */
final class TransportRounds implements FragmentSink {
  /** A shorter transfer is one fragment, and takes the short path. */
  private static final long LONG_BYTES = 1024;

  /**
   * When two ranks exchange through memory, neither sends more than this ahead of what it has
   * received, so that the data in flight stays in the cache.
   */
  private static final long EXCHANGE_WINDOW_BYTES = 64 << 10;

  /** The least for which {@link RankTransport#tryReceiveWithHelp} can be faster. */
  private static final long HELP_BYTES = 16 << 10;

  private static final long NEVER = Long.MAX_VALUE;

  private final Membership membership;
  private final CallLog log;
  private final RankTransport transport;
  private final boolean isMemory;
  private final LaneSender sender;
  private final ScheduleMemory areas;
  private final CallWait wait;
  private final ZeroCopySteps zeroCopy;
  private final ScratchBuffer spill;
  private final long[] sent;
  // Joins the halves of a complex128 element, which a transport may deliver apart.
  private final HostMemory splitElement = HostMemory.of(MemorySegment.ofArray(new long[2]));

  // The receive in progress, for the sink.
  private @Nullable Step receiving;
  private @Nullable DeviceKernels kernels;
  private long stamp;
  private long received;
  // Bytes of the target that have been sent, and so may be overwritten. What arrives beyond them
  // goes to the spill buffer, starting at spilledFrom.
  private long writable;
  private long spilledFrom;
  private boolean wrongStamp;
  private boolean lentMemoryClosed;
  private long launches;

  TransportRounds(
      CommunicatorContext context, ScheduleMemory areas, CallWait wait, ScratchBuffer spill) {
    this.membership = context.membership();
    this.log = membership.calls();
    this.transport = context.transport();
    this.isMemory = transport.isMemory();
    this.sender = new LaneSender(transport, Lane.COLLECTIVE, context.memory(), membership.size());
    this.areas = areas;
    this.wait = wait;
    this.zeroCopy = new ZeroCopySteps(context, areas, wait);
    this.spill = spill;
    this.sent = new long[membership.size()];
  }

  @SuppressWarnings("ReferenceEquality")
  void bind(DeviceKernels newKernels, long newStamp) {
    if (kernels != newKernels) {
      kernels = newKernels;
    }
    stamp = newStamp;
  }

  /** Returns whether the transport ran a whole tile on the ranks' buffers. */
  @SuppressWarnings("NullAway") // The kernels are bound.
  boolean tryAllReduceInPlace(ShardedTile tile, CallCounters counters) {
    return zeroCopy.allReduceInPlace(tile, kernels, stamp, counters);
  }

  /** If {@code copies}, it also runs the round's one local step, while the data is on its way. */
  void run(Round round, boolean copies, CallCounters counters) {
    Step[] sends = round.sends();
    Step[] receives = round.receives();
    received = 0;
    launches = 0;
    spilledFrom = NEVER;
    if (sends.length <= 1
        && receives.length <= 1
        && (sends.length == 0 || trySendShort(sends[0], counters))) {
      log.timeStart();
      if (copies) {
        copy(round);
      }
      if (receives.length == 1) {
        receiveAlone(receives[0], counters);
      }
    } else {
      runTogether(round, copies, counters);
    }
    counters.reductionLaunches += launches;
  }

  @SuppressWarnings("NullAway") // The kernels are bound.
  private void copy(Round round) {
    areas.runLocal(round.locals()[0], kernels, sent.length);
  }

  /** Returns whether a short send went at once, as it nearly always does. */
  private boolean trySendShort(Step step, CallCounters counters) {
    long bytes = areas.bytes(step.count());
    sent[0] = bytes < LONG_BYTES ? send(step, 0, bytes) : 0;
    counters.bytesSent += sent[0];
    return sent[0] == bytes;
  }

  @SuppressWarnings("NullAway") // The kernels are bound.
  private void receiveAlone(Step step, CallCounters counters) {
    long bytes = areas.bytes(step.count());
    if (bytes >= HELP_BYTES && zeroCopy.receiveWithHelp(step, kernels, stamp, counters)) {
      return;
    }
    writable = NEVER;
    wait.reset();
    while (true) {
      long taken = receive(step);
      received += taken;
      if (received == bytes) {
        break;
      }
      if (taken > 0) {
        wait.reset();
      } else if (wait.idle()) {
        wait.stalled(List.of(step.peer()));
      }
    }
    counters.bytesReceived += bytes;
  }

  @SuppressWarnings("NullAway") // The kernels are bound.
  private void runTogether(Round round, boolean copies, CallCounters counters) {
    boolean uncopied = copies;
    Step[] sends = round.sends();
    Step[] receives = round.receives();
    boolean exchange = isLongExchange(sends, receives);
    boolean sameRange =
        exchange && round.overwritesSend() && areas.isInPlace(sends[0], receives[0]);
    if (sameRange && zeroCopy.reduceInPlace(receives[0], kernels, stamp, counters)) {
      return;
    }
    long window = exchange && isMemory ? EXCHANGE_WINDOW_BYTES : NEVER;
    int unsent = sends.length;
    int next = 0;
    // A lone send has been tried already.
    if (sends.length > 1 || receives.length > 1) {
      Arrays.fill(sent, 0, sends.length, 0);
    }
    wait.reset();
    while (true) {
      long moved = 0;
      for (int i = 0; unsent > 0 && i < sends.length; i++) {
        long left = areas.bytes(sends[i].count()) - sent[i];
        if (left > 0 && (sent[i] - received < window || next > 0)) {
          long taken = send(sends[i], sent[i], left);
          sent[i] += taken;
          moved += taken;
          counters.bytesSent += taken;
          unsent -= taken == left ? 1 : 0;
        }
      }
      log.timeStart();
      if (uncopied) {
        copy(round);
        uncopied = false;
      }
      if (next < receives.length) {
        writable =
            unsent == 0 || !round.overwritesSend()
                ? NEVER
                : sameRange ? areas.bytes(areas.count(sent[0])) : 0;
        long taken = receive(receives[next]);
        received += taken;
        moved += taken;
        counters.bytesReceived += taken;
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
      } else if (wait.isResting()) {
        // The peer may be receiving everything before it sends, so the window must not hold us
        // back.
        window = NEVER;
      }
    }
    if (spilledFrom != NEVER) {
      applySpilled(receives[0]);
    }
  }

  /** Returns whether the round is a swap of equal, long ranges with one peer. */
  private boolean isLongExchange(Step[] sends, Step[] receives) {
    return sends.length == 1
        && receives.length == 1
        && areas.bytes(sends[0].count()) >= LONG_BYTES
        && sends[0].peer() == receives[0].peer()
        && sends[0].count() == receives[0].count();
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
    long taken;
    try {
      taken = transport.tryReceive(Lane.COLLECTIVE, step.peer(), this);
    } catch (IllegalStateException e) {
      throw lentMemoryClosed ? ClosedArenas.blame(membership, step.peer()) : e;
    }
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
    try {
      return areas.bytes(1) <= GRANULE
          ? apply(step, expected, received, memory, offset, bytes)
          : applyWide(step, expected, memory, offset, bytes);
    } catch (IllegalStateException e) {
      lentMemoryClosed = ClosedArenas.isClosed(memory);
      throw e;
    }
  }

  @Override
  @SuppressWarnings("NullAway") // The step is set before the transport is asked.
  public @Nullable HostMemory destination(long fragmentStamp, long bytes) {
    boolean plainCopy =
        receiving.kind() == Step.Kind.RECEIVE
            && fragmentStamp == stamp
            && spilledFrom == NEVER
            && areas.bytes(areas.count(received)) == received
            && bytes <= Math.min(areas.bytes(receiving.count()), writable) - received;
    return plainCopy && areas.memory(receiving.target()) instanceof HostMemory target
        ? target
        : null;
  }

  @Override
  @SuppressWarnings("NullAway")
  public long destinationOffset() {
    return areas.offset(receiving.target(), receiving.targetOffset()) + received;
  }

  /** Takes whole elements of two granules, or else one granule of an element. */
  private long applyWide(Step step, long expected, HostMemory memory, long offset, long bytes) {
    long held = received & GRANULE;
    if (held == 0 && bytes > GRANULE) {
      return apply(step, expected, received, memory, offset, bytes & ~GRANULE);
    }
    MemorySegment.copy(memory.segment(), offset, splitElement.segment(), held, GRANULE);
    if (held != 0) {
      apply(step, expected, received - GRANULE, splitElement, 0, 2L * GRANULE);
    }
    return GRANULE;
  }

  /** Takes whole elements that belong {@code at} bytes into the step, and returns their bytes. */
  @SuppressWarnings("NullAway") // The kernels are bound.
  private long apply(
      Step step, long expected, long at, HostMemory memory, long offset, long bytes) {
    if (at >= writable || spilledFrom != NEVER) {
      // Waiting for the send instead could deadlock, since the peer may be waiting likewise.
      spilledFrom = Math.min(spilledFrom, at);
      kernels.copy(spill.atLeast(expected), at, memory, offset, areas.count(bytes));
      return bytes;
    }
    long taken = Math.min(bytes, writable - at);
    areas.applyReceived(step, kernels, at, memory, offset, areas.count(taken));
    launches += step.kind() == Step.Kind.RECEIVE ? 0 : 1;
    return taken;
  }

  @SuppressWarnings("NullAway")
  private void applySpilled(Step step) {
    areas.applyReceived(
        step,
        kernels,
        spilledFrom,
        spill.atLeast(0),
        spilledFrom,
        step.count() - areas.count(spilledFrom));
    launches++;
  }

  /** Waits until what was sent will arrive without further calls to the transport. */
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
