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
import org.jspecify.annotations.Nullable;

/** All-gathers on the control plane. The first rank of the list is the root, which relays all. */
final class ControlGather {
  private static final int MESSAGE_BYTES = 1 << 20;
  private static final long CHECK_EVERY = MILLISECONDS.toNanos(100);

  /** How long the root's result or verdict may take, once it has left or the time is up. */
  private static final long AWAIT_ROOT = SECONDS.toNanos(1);

  private final MembershipView view;
  private final Map<Long, Long> countsByList = new HashMap<>();
  private final Map<Long, Gather> open = new HashMap<>();

  ControlGather(MembershipView view) {
    this.view = view;
  }

  PendingCall<List<byte[]>> allGather(List<Integer> ranks, byte[] contribution) {
    return begin(ranks, contribution, false);
  }

  /** Unlike the steps of setting up, it is the program's own call, with that call's timeout. */
  PendingCall<List<byte[]>> meetSubgroup(List<Integer> ranks) {
    return begin(ranks, new byte[0], true);
  }

  private Gather begin(List<Integer> ranks, byte[] contribution, boolean isSubgroup) {
    if (contribution.length > Group.MAX_GATHER_BYTES) {
      throw new IllegalArgumentException(
          "allGather takes " + Group.MAX_GATHER_BYTES + " bytes, not " + contribution.length);
    }
    if (!ranks.contains(view.rank)) {
      throw new IllegalArgumentException("rank " + view.rank + " is not among " + ranks);
    }
    throwIfEnded();
    Gather gather = open.computeIfAbsent(nextId(ranks), Gather::new);
    gather.isSubgroup = isSubgroup;
    gather.begin(ranks, contribution.clone());
    return gather;
  }

  void received(int from, GatherPart part) {
    open.computeIfAbsent(part.gather(), Gather::new).parts.put(from, part.part());
  }

  void received(GatherResult result) {
    Gather gather = open.get(result.gather());
    if (gather != null) {
      gather.result.addAll(result.parts());
    }
  }

  void received(int from, GatherTimeout timeout) {
    Gather gather = open.get(timeout.gather());
    if (gather != null && gather.parts.containsKey(from)) {
      gather.overdue = true;
      // If this rank waits in a subgroup of another list, the sender's own error says more.
      if (gather.ranks.isEmpty() && open.values().stream().noneMatch(each -> each.isSubgroup)) {
        gather.failForTimeout(List.of(view.rank));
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

  private CclException failForLeaving(int rank) {
    return view.fail(view.blame(rank, "closed its communicator while the others were setting up"));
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

  /** One all-gather. On the root, parts may arrive before it has begun. */
  private final class Gather implements PendingCall<List<byte[]>> {
    private final long id;
    private final Map<Integer, byte[]> parts = new HashMap<>();
    private final List<byte[]> result = new ArrayList<>();
    private List<Integer> ranks = List.of();
    private boolean isSubgroup;
    private boolean overdue;
    private long startedAt;
    private long polledAt;

    /** On the root, when it last looked who is missing. Elsewhere, when the root was last there. */
    private long checkedAt;

    Gather(long id) {
      this.id = id;
    }

    void begin(List<Integer> ranks, byte[] own) {
      this.ranks = ranks;
      startedAt = view.job.now();
      polledAt = startedAt;
      checkedAt = startedAt;
      if (ranks.getFirst() == view.rank) {
        parts.put(view.rank, own);
      } else {
        view.send(ranks.getFirst(), new GatherPart(id, own));
      }
    }

    @Override
    public @Nullable List<byte[]> poll() {
      boolean isRoot = ranks.getFirst() == view.rank;
      if (isRoot && parts.size() >= ranks.size()) {
        sendResult();
      }
      if (result.size() >= ranks.size()) {
        open.remove(id);
        return result.stream().map(byte[]::clone).toList();
      }
      throwIfEnded();
      long now = view.job.now();
      // After a pause of its own this rank waits afresh, since its sockets have not been read yet.
      startedAt = now - polledAt > AWAIT_ROOT ? now : startedAt;
      polledAt = now;
      if (isRoot) {
        checkMissing(now);
      } else {
        checkRoot(now);
      }
      return null;
    }

    @Override
    public long pollNanos() {
      return CHECK_EVERY;
    }

    private long timeoutNanos() {
      return isSubgroup ? view.timeoutNanos : view.job.policy.timeoutNanos();
    }

    CclException failForTimeout(List<Integer> missing) {
      BitSet late = RankSets.of(missing);
      String after = " timed out after " + Warnings.words(timeoutNanos());
      String waiting = ", waiting for " + RankSets.words(late);
      String text =
          isSubgroup
              ? ("subgroup" + after + waiting)
                  + ": every member must call it, with the same ranks in the same order"
              : "setting up" + after + " (CCL_TIMEOUT)" + waiting;
      return view.fail(new FailureCause(FailureCause.Kind.TIMEOUT, late, text));
    }

    private void sendResult() {
      int sent = 0;
      long bytes = 0;
      for (int rank : ranks) {
        result.add(Objects.requireNonNull(parts.get(rank)));
        bytes += result.getLast().length;
        if (bytes >= MESSAGE_BYTES || result.size() == ranks.size()) {
          GatherResult next =
              new GatherResult(id, List.copyOf(result.subList(sent, result.size())));
          for (int receiver : ranks.subList(1, ranks.size())) {
            view.send(receiver, next);
          }
          sent = result.size();
          bytes = 0;
        }
      }
    }

    private void checkMissing(long now) {
      if (now - checkedAt >= CHECK_EVERY) {
        checkedAt = now;
        List<Integer> missing = ranks.stream().filter(rank -> !parts.containsKey(rank)).toList();
        for (int rank : missing) {
          if (view.hasLeft(rank)) {
            throw failForLeaving(rank);
          }
        }
        long waited = now - startedAt;
        if (waited > timeoutNanos() || (overdue && waited > AWAIT_ROOT / 2)) {
          throw failForTimeout(missing);
        }
      }
    }

    private void checkRoot(long now) {
      int root = ranks.getFirst();
      long late = now - startedAt - timeoutNanos();
      checkedAt = view.hasLeft(root) ? checkedAt : now;
      if (now - checkedAt > AWAIT_ROOT) {
        throw failForLeaving(root);
      } else if (late > AWAIT_ROOT) {
        throw failForTimeout(List.of(root));
      } else if (late > 0 && !overdue) {
        overdue = true;
        view.send(root, new GatherTimeout(id));
      }
    }
  }
}
