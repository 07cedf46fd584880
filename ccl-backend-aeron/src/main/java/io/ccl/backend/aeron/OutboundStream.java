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

  private final AeronNode node;
  private final GroupChannels channels;
  private final DriverClient client;
  private final Address address;
  private final boolean overNetwork;
  private final long timeoutNanos;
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
  private @Nullable String failure;

  OutboundStream(
      AeronNode node, GroupChannels channels, MediaType kind, Address address, Duration timeout) {
    this.node = node;
    this.shortage = node.newShortageTimer();
    this.channels = channels;
    this.client = channels.client(address.peer());
    this.address = address;
    this.overNetwork = kind == MediaType.UDP;
    this.timeoutNanos = timeout.toNanos();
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
        && failure() == null;
  }

  /** Returns whether all bytes taken have reached the peer, or never will. */
  boolean isDelivered() {
    ExclusivePublication open = publication;
    return !connected
        || open == null
        || failure() != null
        || channels.hasArrived(address.lane(), address.peer(), open.position());
  }

  /** Returns why the peer no longer receives, or null. Once it is non-null, it stays so. */
  @Nullable String failure() {
    // Throws if this rank's own driver has gone, which must not be blamed on the peer.
    node.checkDriver();
    if (failure == null) {
      failure = client.endReason();
    }
    if (failure == null && connected && publication != null && !publication.isConnected()) {
      failure = "it no longer receives its Aeron stream";
    }
    return failure;
  }

  /** Removes the publication. The caller holds the node's lock. */
  void close() {
    if (registrationId != NOT_ASKED && client.endReason() == null) {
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
    if (failure() != null || !node.lock().tryLock()) {
      return null;
    }
    try {
      if (publication == null) {
        register();
      }
      node.runUntilIdle();
    } catch (RegistrationException refused) {
      // The driver has rolled back, so the request can be repeated if the cause is temporary.
      registrationId = NOT_ASKED;
      if (!ResourceCheck.isTemporary(refused)) {
        throw node.errors().cannotOpenStream(refused);
      }
      postpone(() -> refused);
    } catch (AeronException driverGone) {
      if (client.equals(node.own())) {
        throw node.lostDriver(String.valueOf(driverGone.getMessage()));
      }
      failure = String.valueOf(driverGone.getMessage());
    } finally {
      node.lock().unlock();
    }
    connected = publication != null && publication.isConnected();
    if (!connected
        && failure == null
        && registrationId != NOT_ASKED
        && System.nanoTime() - askedNanos > timeoutNanos) {
      failure =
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
    node.runUntilIdle();
    // The driver's answer is an event. Asking for the publication would process all events, so do
    // not ask while some are postponed.
    long events = client.eventsSent();
    if (events == eventsSeen || client.hasEvents()) {
      return;
    }
    eventsSeen = events;
    node.call(client, () -> publication = client.aeron().getExclusivePublication(registrationId));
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
    if (!node.canOpen()) {
      postpone(node::shortageCause);
      return false;
    }
    askedNanos = System.nanoTime();
    eventsSeen = client.eventsSent();
    registrationId =
        client.aeron().asyncAddExclusivePublication(address.channel(), address.stream());
    node.runUntilIdle();
    channels.announceStream(address.peer());
    return true;
  }

  private void postpone(Supplier<Throwable> cause) {
    if (shortage.hasLastedTooLong()) {
      throw node.errors().cannotOpenStream(cause.get());
    }
    askAgainNanos = System.nanoTime() + ASK_AGAIN_NANOS;
  }

  private int counter(int type) {
    return counters.findByTypeIdAndRegistrationId(type, registrationId);
  }
}
