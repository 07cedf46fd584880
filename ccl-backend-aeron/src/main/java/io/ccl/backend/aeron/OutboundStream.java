package io.ccl.backend.aeron;

import static io.aeron.protocol.DataHeaderFlyweight.HEADER_LENGTH;

import io.aeron.AeronCounters;
import io.aeron.ExclusivePublication;
import io.aeron.Publication;
import io.aeron.exceptions.AeronException;
import io.aeron.exceptions.RegistrationException;
import io.aeron.logbuffer.BufferClaim;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.function.Supplier;
import org.agrona.concurrent.status.CountersReader;
import org.jspecify.annotations.Nullable;

/**
 * One lane to one peer: a publication. Each frame is claimed in the log, filled straight from the
 * caller's memory, and carries the stamp in its header's reserved field.
 */
final class OutboundStream {
  /** The peer and lane, and the Aeron channel and stream id that lead there. */
  record Address(Lane lane, int peer, String channel, int stream) {}

  private static final long NOT_ASKED = -1;
  private static final long ASK_AGAIN_NANOS = 20_000_000;

  private final AeronNode hub;
  private final GroupChannels reach;
  private final DriverClient client;
  private final Address address;
  private final boolean overNetwork;
  private final long patienceNanos;
  private final CountersReader counters;
  private final BufferClaim claim = new BufferClaim();
  private long registrationId = NOT_ASKED;
  private long askedNanos;
  private final ShortageTimer shortage;
  private long askAgainNanos = System.nanoTime();
  private long eventsSeen;
  private @Nullable ExclusivePublication publication;
  private boolean connected;
  private final TermViews terms = new TermViews();
  private int sentCounter;
  private int windowCounter;
  private @Nullable String breakage;

  OutboundStream(
      AeronNode hub, GroupChannels reach, MediaType kind, Address address, Duration patience) {
    this.hub = hub;
    this.shortage = hub.newShortage();
    this.reach = reach;
    this.client = reach.client(address.peer());
    this.address = address;
    this.overNetwork = kind == MediaType.UDP;
    this.patienceNanos = patience.toNanos();
    this.counters = client.aeron().countersReader();
  }

  Lane lane() {
    return address.lane();
  }

  /** Sends at most one frame from the start of a range, and returns how many bytes it took. */
  int send(long stamp, HostMemory source, long offset, long bytes) {
    ExclusivePublication open = connected ? publication : connect();
    if (open == null) {
      return 0;
    }
    int length = (int) Math.min(bytes, open.maxPayloadLength());
    // End the frame at the end of the term, so that Aeron need not pad the term.
    int termRest = open.termBufferLength() - open.termOffset() - HEADER_LENGTH;
    length = termRest > 0 ? Math.min(length, termRest) : length;
    // Take only what fits the peer's window, so that a flush can finish without the peer's help.
    if (overNetwork && !fitsWindow(open, length)) {
      return 0;
    }
    long position = open.tryClaim(length, claim);
    if (position == Publication.ADMIN_ACTION) {
      position = open.tryClaim(length, claim);
    }
    if (position < 0) {
      return 0;
    }
    fill(source, offset, length);
    claim.reservedValue(stamp).commit();
    return length;
  }

  /** Returns the position up to which the driver has sent a UDP stream. */
  long sentPosition() {
    return counters.getCounterValue(sentCounter);
  }

  /** Returns whether the driver still has bytes to send on an unbroken UDP stream. */
  boolean holdsBytes() {
    ExclusivePublication open = publication;
    return overNetwork
        && connected
        && open != null
        && sentPosition() < open.position()
        && breakage() == null;
  }

  /** Returns whether all bytes taken have reached the peer, or never will. */
  boolean isDelivered() {
    ExclusivePublication open = publication;
    return !connected
        || open == null
        || breakage() != null
        || reach.hasArrived(address.lane(), address.peer(), open.position());
  }

  /** Returns why the peer no longer receives, or null. Once it is non-null, it stays so. */
  @Nullable String breakage() {
    // Throws if this rank's own driver has gone, which must not be blamed on the peer.
    hub.checkDriver();
    if (breakage == null) {
      breakage = client.ending();
    }
    if (breakage == null && connected && publication != null && !publication.isConnected()) {
      breakage = "it no longer receives its Aeron stream";
    }
    return breakage;
  }

  /** Removes the publication. The caller holds the node's lock. */
  void close() {
    if (registrationId != NOT_ASKED && client.ending() == null) {
      client.aeron().asyncRemovePublication(registrationId);
      registrationId = NOT_ASKED;
    }
  }

  private boolean fitsWindow(ExclusivePublication open, int length) {
    // Allows for the frame's header, its alignment, and at most one header of padding at the end of
    // a term.
    return open.position() + length + 3 * HEADER_LENGTH <= counters.getCounterValue(windowCounter);
  }

  private void fill(HostMemory source, long offset, int length) {
    boolean filled = false;
    try {
      HostMemory term = terms.of(claim.buffer());
      long start = TermViews.offset(term, claim.buffer(), claim.offset());
      MemorySegment.copy(source.segment(), offset, term.segment(), start, length);
      filled = true;
    } finally {
      if (!filled) {
        claim.abort();
      }
    }
  }

  /**
   * Advances the opening of the publication. Returns it once it is connected, and null until then.
   */
  private @Nullable ExclusivePublication connect() {
    if (breakage() != null || !hub.lock().tryLock()) {
      return null;
    }
    try {
      if (publication == null) {
        register();
      }
      hub.settle();
    } catch (RegistrationException refused) {
      // The driver has rolled back, so the request can be repeated if the cause is temporary.
      registrationId = NOT_ASKED;
      if (!ResourceCheck.isPassing(refused)) {
        throw hub.faults().cannotOpenStream(refused);
      }
      putOff(() -> refused);
    } catch (AeronException driverGone) {
      if (client.equals(hub.own())) {
        throw hub.lostDriver(String.valueOf(driverGone.getMessage()));
      }
      breakage = String.valueOf(driverGone.getMessage());
    } finally {
      hub.lock().unlock();
    }
    connected = publication != null && publication.isConnected();
    if (!connected
        && breakage == null
        && registrationId != NOT_ASKED
        && System.nanoTime() - askedNanos > patienceNanos) {
      breakage =
          "it did not answer on "
              + address.channel().replaceFirst("\\|.*", "")
              + " within CCL_HEARTBEAT_TIMEOUT"
              + (overNetwork ? "; if a firewall is in the way, open CCL_PORT_RANGE for UDP" : "");
    }
    return connected ? publication : null;
  }

  private void register() {
    if (registrationId == NOT_ASKED && !tryAsk()) {
      return;
    }
    hub.settle();
    // The driver's answer is an event. Asking for the publication would process all events, so do
    // not ask while some
    // are postponed.
    long events = client.eventsSent();
    if (events == eventsSeen || client.hasEvents()) {
      return;
    }
    eventsSeen = events;
    hub.call(client, () -> publication = client.aeron().getExclusivePublication(registrationId));
    if (publication != null && overNetwork) {
      client.unlinkLog(registrationId);
      sentCounter = counter(AeronCounters.DRIVER_SENDER_POSITION_TYPE_ID);
      windowCounter = counter(AeronCounters.DRIVER_SENDER_LIMIT_TYPE_ID);
    }
  }

  private boolean tryAsk() {
    if (System.nanoTime() - askAgainNanos < 0) {
      return false;
    }
    if (!hub.canOpen()) {
      putOff(hub::lack);
      return false;
    }
    askedNanos = System.nanoTime();
    eventsSeen = client.eventsSent();
    registrationId =
        client.aeron().asyncAddExclusivePublication(address.channel(), address.stream());
    hub.settle();
    reach.knock(address.peer());
    return true;
  }

  private void putOff(Supplier<Throwable> cause) {
    if (shortage.lasts()) {
      throw hub.faults().cannotOpenStream(cause.get());
    }
    askAgainNanos = System.nanoTime() + ASK_AGAIN_NANOS;
  }

  private int counter(int type) {
    return counters.findByTypeIdAndRegistrationId(type, registrationId);
  }
}
