package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.ControlSockets;
import io.ccl.runtime.net.Warnings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A newcomer's side of joining a running job, as {@link GuestMessage} describes it. It is a state
 * machine that is given its sockets and its clock, and never blocks.
 */
public final class Application implements ControlReactor.Handler {
  /** How often {@link #poll} must be called, besides after the sockets' events. */
  public static final long POLL_NANOS = MILLISECONDS.toNanos(50);

  /** An applicant applies again this often, to show that it is still there. */
  private static final long REPEAT_NANOS = MILLISECONDS.toNanos(500);

  /**
   * After this long an applicant tries another rank, since its own may be paused or no longer in
   * the world. A rank drops an applicant that has been silent for as long.
   */
  public static final long TURN_NANOS = SECONDS.toNanos(2);

  /** How long a wrong token is tried again, since its address may be left from an earlier job. */
  private static final long WRONG_KEY_GRACE = SECONDS.toNanos(1);

  /** What the newcomer's process provides. */
  public interface Host {
    /** Returns some addresses at which ranks of the job may be listening. */
    List<InetSocketAddress> findRanks() throws IOException;

    /** Opens the newcomer's own port, at this address unless the settings name another. */
    InetSocketAddress listen(InetAddress address) throws IOException;

    /** Returns text for messages, such as {@code at node1:29400}. */
    String describe();
  }

  private final GuestMessage.Apply apply;
  private final Host host;
  private final ControlSockets sockets;
  private final GuestConnector connector;
  private final LongSupplier clock;
  private final long timeoutNanos;
  private final long startedAt;
  private long connectAt;
  private long appliedAt;
  private long openedAt;
  private @Nullable Long mismatchAt;
  private @Nullable ControlConnection link;
  private @Nullable InetSocketAddress ownAddress;
  private GuestMessage.@Nullable Admit admit;
  private @Nullable String refusal;

  public Application(
      GuestMessage.Apply apply,
      byte[] tokenKey,
      Host host,
      ControlSockets sockets,
      LongSupplier clock,
      long timeoutNanos) {
    this.apply = apply;
    this.host = host;
    this.sockets = sockets;
    this.connector = new GuestConnector(sockets, tokenKey);
    this.clock = clock;
    this.timeoutNanos = timeoutNanos;
    this.startedAt = clock.getAsLong();
    this.connectAt = startedAt;
  }

  /** Handles events and timers, and returns the admission once it has come. */
  public GuestMessage.@Nullable Admit poll() {
    sockets.dispatch(this);
    long now = clock.getAsLong();
    if (admit != null) {
      return admit;
    }
    if (connector.mismatch != null) {
      mismatchAt = mismatchAt == null ? now : mismatchAt;
      refusal = now - mismatchAt > WRONG_KEY_GRACE ? connector.mismatch : refusal;
    }
    if (refusal != null) {
      throw new CclException(
          "this process cannot join the job " + host.describe() + ": " + refusal);
    }
    if (now - startedAt > timeoutNanos) {
      throw new CclTimeoutException(
          List.of(),
          ("this process waited "
                  + Warnings.words(timeoutNanos)
                  + " (CCL_TIMEOUT) to join the job ")
              + (host.describe() + ": " + awaited()));
    }
    if (link != null && now - openedAt > TURN_NANOS) {
      link.close();
      link = null;
    } else if (link != null && now - appliedAt > REPEAT_NANOS) {
      appliedAt = now;
      link.send(apply.toBytes());
    }
    if (link == null && now - connectAt >= 0) {
      connectAt = now + POLL_NANOS;
      try {
        connector.connect(host.findRanks());
      } catch (IOException e) {
        connector.lastError = String.valueOf(e.getMessage());
      }
    }
    return null;
  }

  /** Says why it is still waiting. */
  String awaited() {
    return link != null || (ownAddress != null && clock.getAsLong() - openedAt < 2 * TURN_NANOS)
        ? "the job knows of it, but has not called reconfigure, or has CCL_MAX_RANKS ranks"
        : (connector.lastError + ". A running job is found only once it has called reconfigure or")
            + " pendingChanges, or if it has CCL_ELASTIC=true. To start a new job, set CCL_RANK and"
            + " CCL_WORLD_SIZE";
  }

  @Override
  public void opened(ControlConnection opened) {
    connector.keepOnly(opened);
    connector.mismatch = null;
    mismatchAt = null;
    link = opened;
    appliedAt = clock.getAsLong();
    openedAt = appliedAt;
    opened.send(apply.toBytes());
  }

  @Override
  public void received(ControlConnection from, byte[] payload) throws ProtocolException {

    switch (GuestMessage.parse(payload)) {
      case GuestMessage.Refuse(String reason) -> refusal = reason;
      case GuestMessage.Listen listen -> listen(from, listen.address());
      case GuestMessage.Admit it
          when ownAddress != null && it.admission().rankOf(apply.id()) >= 0 ->
          admit = it;
      default -> throw new ProtocolException("a rank sent a message out of order");
    }
  }

  private void listen(ControlConnection from, @Nullable InetAddress address) {
    try {
      if (ownAddress == null) {
        ownAddress = host.listen(address != null ? address : from.localAddress().getAddress());
      }
      from.send(new GuestMessage.Listening(ownAddress).toBytes());
    } catch (IOException | CclException e) {
      refusal = String.valueOf(e.getMessage());
    }
  }

  @Override
  public void ended(ControlConnection ended, @Nullable IOException cause) {
    connector.ended(ended, cause);
    if (ended.equals(link)) {
      link = null;
    }
  }
}
