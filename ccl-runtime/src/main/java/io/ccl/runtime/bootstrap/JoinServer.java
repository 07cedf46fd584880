package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.Warnings;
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

/** Rank 0's side of a join. {@link JoinMessage} describes the protocol. */
final class JoinServer implements ControlReactor.Handler {
  private static final long POLL_NANOS = MILLISECONDS.toNanos(50);

  /** How long rank 0 keeps listening after a failure, to tell late ranks the cause. */
  private static final long EXPLAIN_NANOS = SECONDS.toNanos(2);

  private record Arrival(ControlConnection link, JoinMessage.Claim claim) {}

  private final JoinResult join;
  private final Discovery discovery;
  private final ControlReactor reactor;
  private final Map<Integer, Arrival> arrivals = new TreeMap<>();
  private final Map<Integer, InetSocketAddress> addresses = new HashMap<>();
  private final Set<ControlConnection> links = new HashSet<>();
  private final BitSet heardFrom = new BitSet();
  private long startedAt;
  private @Nullable FailureCause stop;
  private String rejection = "";

  JoinServer(JoinResult join, Discovery discovery, ControlReactor reactor) {
    this.join = join;
    this.discovery = discovery;
    this.reactor = reactor;
  }

  void run() throws IOException {
    Discovery.Endpoint endpoint = discovery.open(reactor);
    startedAt = System.nanoTime();
    heardFrom.set(0);
    while (stop == null && !allArrived()) {
      discovery.poll(reactor);
      join.warnIfLate(
          System.nanoTime() - startedAt, discovery, () -> RankSets.words(missing()) + rejection);
      pollOnce();
    }
    if (stop == null) {
      // Do this before any rank returns, since it may at once join a new job at the same place.
      discovery.close();
      reactor.stopListening();
      askAllToListen(endpoint);
    }
    while (stop == null && addresses.size() < join.size) {
      pollOnce();
    }
    if (stop != null) {
      informLateRanks(stop);
      throw stop.toException();
    }
    join.complete(roster());
    byte[] formed = new JoinMessage.Formed(join.roster()).toBytes();
    links.forEach(link -> link.send(formed));
    while (stop == null && links.stream().anyMatch(ControlConnection::hasUnsent)) {
      pollOnce();
    }
  }

  @Override
  public void opened(ControlConnection link) {
    links.add(link);
  }

  @Override
  public void received(ControlConnection link, byte[] payload) throws ProtocolException {
    JoinMessage message = JoinMessage.parse(payload);
    if (message instanceof JoinMessage.Claim claim) {
      admit(link, claim);
    } else if (!isAdmitted(link)) {
      throw new ProtocolException("a rank sent a message before it was admitted");
    } else if (message instanceof JoinMessage.Listening listening) {
      addresses.put(link.peer(), listening.address());
    } else if (message instanceof JoinMessage.Stop(FailureCause cause)) {
      stop(cause.kind() == FailureCause.Kind.TIMEOUT ? timeout() : cause);
    }
  }

  @Override
  public void ended(ControlConnection link, @Nullable IOException cause) {
    links.remove(link);
    if (cause instanceof ControlSession.Mismatch) {
      rejection = ". A process was turned away, because " + cause.getMessage();
    } else if (isAdmitted(link) && !join.isComplete()) {
      String text = processOf(link.peer()).asRank(link.peer()) + " died while the job was forming";
      stop(FailureCause.blaming(FailureCause.Kind.DEATH, link.peer(), text));
    }
  }

  private void admit(ControlConnection link, JoinMessage.Claim claim) {
    int rank = link.peer();
    heardFrom.set(rank);
    Optional<String> otherBuild = join.self.buildConflict(rank, claim.process());
    if (stop != null) {
      tellToStop(link, stop);
    } else if (otherBuild.isPresent()) {
      refuse(otherBuild.get());
    } else if (claim.size() != join.size || rank >= join.size) {
      refuse(
          ("the world size is " + join.size + " on " + join.self.asRank(0))
              + (" but " + claim.size() + " on " + claim.process().asRank(rank))
              + "; give all ranks the same CCL_WORLD_SIZE");
    } else if (arrivals.containsKey(rank) || rank == 0) {
      ProcessInfo first = processOf(rank);
      refuse(
          ("two processes claim rank " + rank + ": ")
              + (first.whereabouts() + " and " + claim.process().whereabouts())
              + "; give each its own CCL_RANK");
    } else {
      arrivals.put(rank, new Arrival(link, claim));
      link.send(new JoinMessage.Welcome(join.self).toBytes());
    }
  }

  private boolean isAdmitted(ControlConnection link) {
    Arrival arrival = link.hasOpened() ? arrivals.get(link.peer()) : null;
    return arrival != null && arrival.link.equals(link);
  }

  private void askAllToListen(Discovery.Endpoint endpoint) throws IOException {
    InetAddress ownAddress = addressOfThisHost();
    byte[] seed = Hmac.random();
    try {
      addresses.put(0, join.listen(ownAddress, endpoint, seed));
    } catch (CclException e) {
      refuse(join.self.asRank(0) + " " + e.getMessage());
      return;
    }
    KeyExchange exchange = endpoint.secret() ? null : new KeyExchange();
    for (Arrival arrival : arrivals.values()) {
      InetAddress address = sharesLoopback(arrival) ? ownAddress : null;
      JoinMessage.Listen listen =
          exchange == null
              ? new JoinMessage.Listen(address, seed, new byte[0])
              : new JoinMessage.Listen(
                  address, exchange.mask(seed, arrival.claim.publicKey()), exchange.publicKey());
      arrival.link.send(listen.toBytes());
    }
  }

  /** Returns the address at which another host reached this one, or else a loopback. */
  private InetAddress addressOfThisHost() {
    for (Arrival arrival : arrivals.values()) {
      if (!sharesLoopback(arrival)) {
        return arrival.link.localAddress().getAddress();
      }
    }
    return Addresses.loopback();
  }

  private boolean sharesLoopback(Arrival arrival) {
    return arrival.claim.process().network().equals(join.self.network());
  }

  private ProcessInfo processOf(int rank) {
    return rank == 0 ? join.self : Objects.requireNonNull(arrivals.get(rank)).claim.process();
  }

  private Roster roster() {
    Map<String, Integer> hostSizes = new HashMap<>();
    List<Roster.Entry> entries = new ArrayList<>();
    for (int rank = 0; rank < join.size; rank++) {
      ProcessInfo process = processOf(rank);
      int localRank = hostSizes.merge(process.host(), 1, Integer::sum) - 1;
      entries.add(
          process.entry(0, Objects.requireNonNull(addresses.get(rank))).withLocalRank(localRank));
    }
    return new Roster(ByteBuffer.wrap(Hmac.random()).getLong(), entries);
  }

  private void pollOnce() throws IOException {
    reactor.await(POLL_NANOS);
    reactor.dispatch(this);
    if (Thread.currentThread().isInterrupted()) {
      String text = join.self.asRank(0) + " was interrupted while joining";
      stop(FailureCause.blaming(FailureCause.Kind.PEER, 0, text));
      throw new CclException(text);
    }
    reactor.lastingShortage().ifPresent(shortage -> refuse(join.self.asRank(0) + " " + shortage));
    if (stop == null && System.nanoTime() - startedAt > join.timeoutNanos) {
      stop(timeout());
    }
  }

  private boolean allArrived() {
    return arrivals.size() == join.size - 1;
  }

  private BitSet missing() {
    BitSet missing = new BitSet();
    missing.set(1, join.size);
    (allArrived() ? addresses : arrivals).keySet().forEach(missing::clear);
    return missing;
  }

  private FailureCause timeout() {
    BitSet missing = missing();
    return new FailureCause(
        FailureCause.Kind.TIMEOUT,
        missing,
        ("the job of " + join.size + " ranks did not form " + discovery.describe())
            + (" within " + Warnings.words(System.nanoTime() - startedAt) + " (CCL_TIMEOUT): ")
            + RankSets.words(missing)
            + (allArrived() ? " stopped answering" : " never came")
            + rejection);
  }

  private void refuse(String text) {
    stop(FailureCause.of(FailureCause.Kind.REFUSAL, text));
  }

  private void stop(FailureCause cause) {
    if (stop == null) {
      stop = cause;
      links.forEach(link -> tellToStop(link, cause));
    }
  }

  private void informLateRanks(FailureCause cause) throws IOException {
    long since = System.nanoTime();
    boolean awaitOthers = cause.kind() != FailureCause.Kind.TIMEOUT;
    while (System.nanoTime() - since < EXPLAIN_NANOS
        && awaitOthers
        && (!links.isEmpty() || heardFrom.nextClearBit(0) < join.size)) {
      pollOnce();
    }
  }

  private static void tellToStop(ControlConnection link, FailureCause cause) {
    link.send(new JoinMessage.Stop(cause).toBytes());
  }
}
