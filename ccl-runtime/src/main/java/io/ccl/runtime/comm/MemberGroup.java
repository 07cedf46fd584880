package io.ccl.runtime.comm;

import io.ccl.CclTimeoutException;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.spi.Group;
import io.ccl.spi.RankTransport;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Some or all of a communicator's ranks, as a backend sees them while it opens. */
final class MemberGroup implements Group {
  private final Membership membership;
  private final List<Integer> ranks;
  private final String label;
  private final Duration timeout;
  private final Function<MemberGroup, RankTransport> defaultTransport;
  private final long startNanos = System.nanoTime();

  MemberGroup(
      Membership membership,
      Duration timeout,
      Function<MemberGroup, RankTransport> defaultTransport) {
    this(
        membership,
        IntStream.range(0, membership.size()).boxed().toList(),
        "all",
        timeout,
        defaultTransport);
  }

  private MemberGroup(
      Membership membership,
      List<Integer> ranks,
      String label,
      Duration timeout,
      Function<MemberGroup, RankTransport> defaultTransport) {
    this.membership = membership;
    this.ranks = ranks;
    this.label = label;
    this.timeout = timeout;
    this.defaultTransport = defaultTransport;
  }

  /** Returns the ranks on this rank's host, in their order here. */
  MemberGroup neighbours() {
    int host = host(rank());
    List<Integer> near = ranks.stream().filter(rank -> membership.host(rank) == host).toList();
    return new MemberGroup(
        membership, near, "host of " + near.getFirst(), timeout, defaultTransport);
  }

  /** Returns the communicator's number for a rank of this group. */
  int memberRank(int rank) {
    return ranks.get(rank);
  }

  @Override
  public int rank() {
    return ranks.indexOf(membership.rank());
  }

  @Override
  public int size() {
    return ranks.size();
  }

  @Override
  public int host(int rank) {
    return membership.host(ranks.get(rank));
  }

  @Override
  public byte[] secret() {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update(membership.secret());
      return digest.digest(label.getBytes(StandardCharsets.UTF_8));
    } catch (NoSuchAlgorithmException e) {
      // The JDK wraps whatever its provider's constructor throws.
      if (e.getCause() instanceof VirtualMachineError error) {
        throw error;
      }
      throw new IllegalStateException("every JDK has SHA-256", e);
    }
  }

  @Override
  public List<byte[]> allGather(byte[] contribution) {
    if (contribution.length > MAX_GATHER_BYTES) {
      throw new IllegalArgumentException(
          "a contribution of "
              + contribution.length
              + " bytes is above the limit of "
              + MAX_GATHER_BYTES);
    }
    return membership.allGather(ranks, contribution);
  }

  @Override
  public <V> Optional<V> shared(Class<V> type, Supplier<V> factory) {
    return membership.shared(List.of(label, type), type, factory);
  }

  @Override
  public void checkAlive() {
    new Lifecycle(membership, () -> {}).checkWait();
    if (System.nanoTime() - startNanos > timeout.toNanos()) {
      List<Integer> others = ranks.stream().filter(rank -> rank != membership.rank()).toList();
      throw new CclTimeoutException(
          others,
          "rank "
              + membership.rank()
              + " could not open its transport to ranks "
              + others
              + " within "
              + timeout.toMillis()
              + " ms: check that they can reach each other, or raise CCL_TIMEOUT");
    }
  }

  @Override
  public boolean hasLeft(int rank) {
    return membership.hasLeft(ranks.get(rank));
  }

  @Override
  public void signal(int rank, byte[] bytes) {
    if (bytes.length > MAX_SIGNAL_BYTES) {
      throw new IllegalArgumentException(
          "a signal of " + bytes.length + " bytes is above the limit of " + MAX_SIGNAL_BYTES);
    }
    membership.signal(ranks.get(rank), label, bytes.clone());
  }

  @Override
  public void onSignal(BiConsumer<Integer, byte[]> listener) {
    membership.onSignal(label, (from, bytes) -> listener.accept(ranks.indexOf(from), bytes));
  }

  @Override
  public RankTransport openDefaultTransport() {
    return defaultTransport.apply(this);
  }
}
