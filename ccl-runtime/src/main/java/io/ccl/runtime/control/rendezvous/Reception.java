package io.ccl.runtime.control.rendezvous;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.control.wire.Cause;
import io.ccl.runtime.control.wire.Keys;
import io.ccl.runtime.control.wire.Link;
import io.ccl.runtime.control.wire.Patience;
import io.ccl.runtime.control.wire.RankSets;
import io.ccl.runtime.control.wire.Session;
import io.ccl.runtime.control.wire.Switchboard;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Rank 0's side of a join. */
final class Reception implements Switchboard.Handler {
  private static final long TEND_NANOS = MILLISECONDS.toNanos(50);

  /** How long a join that has failed stays, to give its reason to ranks that are still starting. */
  private static final long EXPLAIN_NANOS = SECONDS.toNanos(2);

  private record Arrival(Link link, Step.Claim claim) {}

  private final Seat seat;
  private final Venue venue;
  private final Switchboard switchboard;
  private final Map<Integer, Arrival> arrivals = new TreeMap<>();
  private final Map<Integer, InetSocketAddress> addresses = new HashMap<>();
  private final Set<Link> links = new HashSet<>();
  private final BitSet heardFrom = new BitSet();
  private long startedAt;
  private @Nullable Cause stop;
  private String turnedAway = "";

  Reception(Seat seat, Venue venue, Switchboard switchboard) {
    this.seat = seat;
    this.venue = venue;
    this.switchboard = switchboard;
  }

  void run() throws IOException {
    Venue.Door door = venue.open(switchboard);
    startedAt = System.nanoTime();
    heardFrom.set(0);
    while (stop == null && !allCame()) {
      venue.tend(switchboard);
      seat.warnIfLate(
          System.nanoTime() - startedAt, venue, () -> RankSets.words(missing()) + turnedAway);
      turn();
    }
    if (stop == null) {
      // Before any rank can go on, so that it may at once join another job in the same place.
      venue.close();
      switchboard.stopListening();
      askAllToListen(door);
    }
    while (stop == null && addresses.size() < seat.size) {
      turn();
    }
    if (stop != null) {
      explain(stop);
      throw stop.toException();
    }
    seat.take(roster());
    byte[] formed = new Step.Formed(seat.roster()).toBytes();
    links.forEach(link -> link.send(formed));
    while (stop == null && links.stream().anyMatch(Link::hasUnsent)) {
      turn();
    }
  }

  @Override
  public void opened(Link link) {
    links.add(link);
  }

  @Override
  public void received(Link link, byte[] payload) throws ProtocolException {
    Step step = Step.parse(payload);
    if (step instanceof Step.Claim claim) {
      admit(link, claim);
    } else if (!isAdmitted(link)) {
      throw new ProtocolException("a rank spoke before it had a place");
    } else if (step instanceof Step.Listening listening) {
      addresses.put(link.peer(), listening.address());
    } else if (step instanceof Step.Stop(Cause cause)) {
      stop(cause.kind() == Cause.Kind.TIMEOUT ? timeout() : cause);
    }
  }

  @Override
  public void ended(Link link, @Nullable IOException cause) {
    links.remove(link);
    if (cause instanceof Session.Mismatch) {
      turnedAway = ". A process was turned away, because " + cause.getMessage();
    } else if (isAdmitted(link) && !seat.isTaken()) {
      String where = Objects.requireNonNull(arrivals.get(link.peer())).claim.card().whereabouts();
      String text = "rank " + link.peer() + " (" + where + ") died while the job was forming";
      stop(Cause.blaming(Cause.Kind.DEATH, link.peer(), text));
    }
  }

  private void admit(Link link, Step.Claim claim) {
    int rank = link.peer();
    heardFrom.set(rank);
    Arrival earlier = arrivals.get(rank);
    Optional<String> otherBuild = seat.card.buildConflict(rank, claim.card());
    if (stop != null) {
      tellToStop(link, stop);
    } else if (otherBuild.isPresent()) {
      refuse(otherBuild.get());
    } else if (claim.size() != seat.size || rank >= seat.size) {
      refuse(
          "the world size is "
              + seat.size
              + (" on rank 0 (" + seat.card.whereabouts() + ") but " + claim.size())
              + (" on rank " + rank + " (" + claim.card().whereabouts() + ")")
              + "; give all ranks the same CCL_WORLD_SIZE");
    } else if (earlier != null || rank == 0) {
      Card first = earlier == null ? seat.card : earlier.claim.card();
      refuse(
          ("two processes claim rank " + rank + ": ")
              + (first.whereabouts() + " and " + claim.card().whereabouts())
              + "; give each its own CCL_RANK");
    } else {
      arrivals.put(rank, new Arrival(link, claim));
      link.send(new Step.Welcome(seat.card).toBytes());
    }
  }

  private boolean isAdmitted(Link link) {
    Arrival arrival = link.hasOpened() ? arrivals.get(link.peer()) : null;
    return arrival != null && arrival.link.equals(link);
  }

  private void askAllToListen(Venue.Door door) throws IOException {
    InetAddress near = addressOfThisHost();
    byte[] seed = Keys.random();
    try {
      addresses.put(0, seat.listen(near, door, seed));
    } catch (CclException e) {
      refuse("rank 0 (" + seat.card.whereabouts() + ") " + e.getMessage());
      return;
    }
    KeyExchange exchange = door.secret() ? null : new KeyExchange();
    for (Arrival arrival : arrivals.values()) {
      InetAddress address = isNear(arrival) ? near : null;
      Step.Listen listen =
          exchange == null
              ? new Step.Listen(address, seed, new byte[0])
              : new Step.Listen(
                  address, exchange.mask(seed, arrival.claim.publicKey()), exchange.publicKey());
      arrival.link.send(listen.toBytes());
    }
  }

  /** Returns the address at which another host reached this one, or else a loopback. */
  private InetAddress addressOfThisHost() {
    for (Arrival arrival : arrivals.values()) {
      if (!isNear(arrival)) {
        return arrival.link.localAddress().getAddress();
      }
    }
    return Addresses.loopback();
  }

  private boolean isNear(Arrival arrival) {
    return arrival.claim.card().network().equals(seat.card.network());
  }

  private Roster roster() {
    Map<String, Integer> hosts = new HashMap<>();
    List<Roster.Entry> entries = new ArrayList<>();
    for (int rank = 0; rank < seat.size; rank++) {
      Card card = rank == 0 ? seat.card : Objects.requireNonNull(arrivals.get(rank)).claim.card();
      hosts.putIfAbsent(card.host(), hosts.size());
      entries.add(
          new Roster.Entry(
              Objects.requireNonNull(hosts.get(card.host())),
              card.hostName(),
              card.pid(),
              Objects.requireNonNull(addresses.get(rank))));
    }
    return new Roster(ByteBuffer.wrap(Keys.random()).getLong(), entries);
  }

  private void turn() throws IOException {
    switchboard.await(TEND_NANOS);
    switchboard.dispatch(this);
    if (Thread.currentThread().isInterrupted()) {
      String text = "rank 0 (" + seat.card.whereabouts() + ") was interrupted while joining";
      stop(Cause.blaming(Cause.Kind.PEER, 0, text));
      throw new CclException(text);
    }
    switchboard
        .lastingShortage()
        .ifPresent(shortage -> refuse("rank 0 (" + seat.card.whereabouts() + ") " + shortage));
    if (stop == null && System.nanoTime() - startedAt > seat.timeoutNanos) {
      stop(timeout());
    }
  }

  private boolean allCame() {
    return arrivals.size() == seat.size - 1;
  }

  private BitSet missing() {
    BitSet missing = new BitSet();
    missing.set(1, seat.size);
    (allCame() ? addresses : arrivals).keySet().forEach(missing::clear);
    return missing;
  }

  private Cause timeout() {
    BitSet missing = missing();
    return new Cause(
        Cause.Kind.TIMEOUT,
        missing,
        ("the job of " + seat.size + " ranks did not form " + venue.words())
            + (" within " + Patience.words(System.nanoTime() - startedAt) + " (CCL_TIMEOUT): ")
            + RankSets.words(missing)
            + (allCame() ? " stopped answering" : " never came")
            + turnedAway);
  }

  private void refuse(String text) {
    stop(Cause.of(Cause.Kind.REFUSAL, text));
  }

  private void stop(Cause cause) {
    if (stop == null) {
      stop = cause;
      links.forEach(link -> tellToStop(link, cause));
    }
  }

  private void explain(Cause cause) throws IOException {
    long since = System.nanoTime();
    boolean awaitOthers = cause.kind() != Cause.Kind.TIMEOUT;
    while (System.nanoTime() - since < EXPLAIN_NANOS
        && awaitOthers
        && (!links.isEmpty() || heardFrom.nextClearBit(0) < seat.size)) {
      turn();
    }
  }

  private static void tellToStop(Link link, Cause cause) {
    link.send(new Step.Stop(cause).toBytes());
  }
}
