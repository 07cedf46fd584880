package io.ccl.runtime.membership;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlMessage.GatherPart;
import io.ccl.runtime.net.ControlMessage.GatherResult;
import io.ccl.runtime.net.ControlMessage.GatherTimeout;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Warnings;
import io.ccl.runtime.trace.Stamps;
import io.ccl.spi.Group;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** All-gathers on the control plane. The first rank of a list collects the parts for the rest. */
final class ControlGather {
  private static final int MESSAGE_BYTES = 1 << 20;
  private static final long LOOK_AGAIN = MILLISECONDS.toNanos(100);

  /** How long a note from the collector may trail the news that called for it. */
  private static final long AWAIT_COLLECTOR = SECONDS.toNanos(1);

  private static final class Gather {
    final Map<Integer, byte[]> parts = new HashMap<>();
    final List<byte[]> result = new ArrayList<>();
    boolean begun;
    boolean overdue;
  }

  private final MembershipView view;
  private final Map<Long, Long> countsByList = new HashMap<>();
  private final Map<Long, Gather> open = new HashMap<>();

  ControlGather(MembershipView view) {
    this.view = view;
  }

  List<byte[]> allGather(List<Integer> ranks, byte[] contribution) {
    if (contribution.length > Group.MAX_GATHER_BYTES) {
      throw new IllegalArgumentException(
          "allGather takes " + Group.MAX_GATHER_BYTES + " bytes, not " + contribution.length);
    }
    if (!ranks.contains(view.rank)) {
      throw new IllegalArgumentException("rank " + view.rank + " is not among " + ranks);
    }
    throwIfEnded();
    long id = nextId(ranks);
    Gather gather = gather(id);
    gather.begun = true;
    try {
      if (ranks.getFirst() == view.rank) {
        gather.parts.put(view.rank, contribution.clone());
        collect(id, gather, ranks);
      } else {
        view.send(ranks.getFirst(), new GatherPart(id, contribution.clone()));
        awaitResult(id, gather, ranks);
      }
    } finally {
      open.remove(id);
    }
    List<byte[]> copies = new ArrayList<>(ranks.size());
    for (byte[] part : gather.result) {
      copies.add(part.clone());
    }
    return copies;
  }

  void received(int from, GatherPart part) {
    gather(part.gather()).parts.put(from, part.part());
  }

  void received(GatherResult gathered) {
    Gather gather = open.get(gathered.gather());
    if (gather != null) {
      gather.result.addAll(gathered.parts());
    }
  }

  void received(int from, GatherTimeout overdue) {
    Gather gather = open.get(overdue.gather());
    if (gather != null && gather.parts.containsKey(from)) {
      gather.overdue = true;
      if (!gather.begun) {
        view.fail(timeout(List.of(view.rank)));
      }
    }
  }

  private void collect(long id, Gather gather, List<Integer> ranks) {
    long startedAt = System.nanoTime();
    long lookedAt = startedAt;
    while (gather.parts.size() < ranks.size()) {
      throwIfEnded();
      long now = System.nanoTime();
      if (now - lookedAt >= LOOK_AGAIN) {
        lookedAt = now;
        List<Integer> missing = ranks.stream().filter(r -> !gather.parts.containsKey(r)).toList();
        missing.stream().filter(view::hasLeft).findFirst().ifPresent(r -> view.fail(departure(r)));
        if (gather.overdue || now - startedAt > view.job.policy.timeoutNanos()) {
          view.fail(timeout(missing));
        }
      } else {
        view.await(LOOK_AGAIN);
      }
    }
    int sent = 0;
    long bytes = 0;
    for (int rank : ranks) {
      gather.result.add(Objects.requireNonNull(gather.parts.get(rank)));
      bytes += gather.result.getLast().length;
      if (bytes >= MESSAGE_BYTES || gather.result.size() == ranks.size()) {
        GatherResult message =
            new GatherResult(id, List.copyOf(gather.result.subList(sent, gather.result.size())));
        for (int receiver : ranks.subList(1, ranks.size())) {
          view.send(receiver, message);
        }
        sent = gather.result.size();
        bytes = 0;
      }
    }
  }

  private void awaitResult(long id, Gather gather, List<Integer> ranks) {
    int collector = ranks.getFirst();
    long startedAt = System.nanoTime();
    long presentAt = startedAt;
    while (gather.result.size() < ranks.size()) {
      throwIfEnded();
      long now = System.nanoTime();
      long late = now - startedAt - view.job.policy.timeoutNanos();
      presentAt = view.hasLeft(collector) ? presentAt : now;
      if (now - presentAt > AWAIT_COLLECTOR) {
        view.fail(departure(collector));
      } else if (late > AWAIT_COLLECTOR) {
        view.fail(timeout(List.of(collector)));
      } else if (late > 0 && !gather.overdue) {
        gather.overdue = true;
        view.send(collector, new GatherTimeout(id));
      } else {
        view.await(LOOK_AGAIN);
      }
    }
  }

  private void throwIfEnded() {
    Optional<String> shortage = view.job.controlPlane.lastingShortage();
    if (shortage.isPresent()) {
      view.abort(new CclException("rank " + view.rank + " " + shortage.get()), shortage.get());
    }
    CclException failure = view.failure();
    if (failure != null) {
      throw failure;
    }
    if (view.isLeaving()) {
      throw new CclException("the communicator was closed while its ranks were meeting");
    }
  }

  private FailureCause departure(int rank) {
    String text = view.name(rank) + " closed its communicator while the others were setting up";
    return FailureCause.blaming(FailureCause.Kind.PEER, rank, text);
  }

  private FailureCause timeout(List<Integer> missing) {
    BitSet ranks = RankSets.of(missing);
    return new FailureCause(
        FailureCause.Kind.TIMEOUT,
        ranks,
        ("setting up timed out after " + Warnings.words(view.job.policy.timeoutNanos()))
            + (" (CCL_TIMEOUT), waiting for " + RankSets.words(ranks)));
  }

  private long nextId(List<Integer> ranks) {
    long list = 0;
    for (int rank : ranks) {
      list = Stamps.mix(list, rank);
    }
    long count = countsByList.getOrDefault(list, 0L);
    countsByList.put(list, count + 1);
    return Stamps.mix(list, ~count);
  }

  private Gather gather(long id) {
    Gather gather = open.get(id);
    if (gather == null) {
      gather = new Gather();
      open.put(id, gather);
    }
    return gather;
  }
}
