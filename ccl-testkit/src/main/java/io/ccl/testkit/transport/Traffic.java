package io.ccl.testkit.transport;

import io.ccl.spi.Lane;
import io.ccl.spi.RankTransport;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** A set of offers among the ranks of a group, with methods that send, flush and receive them. */
final class Traffic {
  private final BareBackend bare;
  private final List<RankTransport> transports;
  private final List<Flow> flows = new ArrayList<>();

  Traffic(
      BareBackend bare,
      List<RankTransport> transports,
      List<Offer> offers,
      TrafficOption... options) {
    this.bare = bare;
    this.transports = transports;
    SplittableRandom random = new SplittableRandom(offers.toString().hashCode());
    for (Offer offer : offers) {
      flow(offer, Set.of(options)).add(offer, bare.allocations(offer.from()), random);
    }
  }

  /** Delivers everything, with this thread acting for all ranks. */
  void deliver() {
    until(this::stepAll);
    stepAll();
  }

  /** Does one rank's share of delivering everything. */
  void deliverAs(int rank) {
    until(() -> step(rank));
    // Flush again, so that a first flush that wrongly returns true fails T13 and not this rule.
    flush(rank);
  }

  /** Sends, flushes and receives once for each rank, and returns whether all are done. */
  boolean stepAll() {
    return IntStream.range(0, transports.size()).filter(this::step).count() == transports.size();
  }

  /**
   * Sends until the transport takes no more, and returns whether all the rank's offers are sent.
   */
  boolean send(int rank) {
    boolean done = true;
    for (Flow flow : flows) {
      if (flow.from == rank) {
        while (flow.send(transports.get(rank))) {}
        done &= flow.isSent();
      }
    }
    return done;
  }

  /**
   * Receives until nothing more arrives, and returns whether all offers to the rank have arrived.
   */
  boolean receive(int rank) {
    boolean done = true;
    for (Flow flow : flows) {
      if (flow.to == rank) {
        while (flow.receive(transports.get(rank))) {}
        done &= flow.isReceived();
      }
    }
    return done;
  }

  /** Flushes each lane that the rank sends on, and returns whether all are flushed. */
  boolean flush(int rank) {
    boolean done = true;
    for (Lane lane : Lane.values()) {
      boolean flushed = transports.get(rank).flush(lane);
      done &= flushed || flows.stream().noneMatch(flow -> flow.from == rank && flow.lane == lane);
    }
    return done;
  }

  /** As {@link #flush}, but asks for one peer at a time. */
  boolean flushEachPeer(int rank) {
    boolean done = true;
    for (Flow flow : flows) {
      done &= flow.from != rank || transports.get(rank).flush(flow.lane, flow.to);
    }
    return done;
  }

  long bytesReceived() {
    return flows.stream().mapToLong(Flow::bytesReceived).sum();
  }

  void until(BooleanSupplier condition) {
    Polling.until(bare.waitLimit(), condition, () -> "the transports are stuck: " + flows);
  }

  private boolean step(int rank) {
    boolean sent = send(rank);
    boolean flushed = flush(rank);
    return receive(rank) && sent && flushed;
  }

  private Flow flow(Offer offer, Set<TrafficOption> options) {
    for (Flow flow : flows) {
      if (flow.from == offer.from() && flow.to == offer.to() && flow.lane == offer.lane()) {
        return flow;
      }
    }
    flows.add(new Flow(offer.from(), offer.to(), offer.lane(), options));
    return flows.getLast();
  }
}
