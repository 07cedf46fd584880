package io.ccl.runtime.membership;

import io.ccl.runtime.bootstrap.Roster;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.FailureDetector;
import io.ccl.runtime.net.Hmac;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.net.InetAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A job's ranks, hosts and key: equal on all ranks, and shared by ranks that are threads. */
final class JobDirectory {
  private record Context(
      int rank, int size, int localRank, int localSize, InetAddress address, Settings settings)
      implements RankContext {}

  private final Roster roster;
  private final int[] allRanks;
  private final int[] localRanks;
  private final int[] hostSizes;
  private byte @Nullable [] key;

  /** Without a key, one is made when it is first needed, which in most runs of threads is never. */
  JobDirectory(Roster roster, byte @Nullable [] key) {
    this.roster = roster;
    this.key = key;
    int size = roster.entries().size();
    allRanks = new int[size];
    localRanks = new int[size];
    hostSizes = new int[size];
    for (int rank = 0; rank < size; rank++) {
      allRanks[rank] = rank;
      localRanks[rank] = hostSizes[entry(rank).host()]++;
    }
  }

  long jobId() {
    return roster.job();
  }

  Roster.Entry entry(int rank) {
    return roster.entries().get(rank);
  }

  /** Returns 0, 1, 2 and so on, not to be changed. */
  int[] allRanks() {
    return allRanks;
  }

  RankContext context(int rank, Settings settings) {
    Roster.Entry own = entry(rank);
    return new Context(
        rank,
        allRanks.length,
        localRanks[rank],
        hostSizes[own.host()],
        own.address().getAddress(),
        settings);
  }

  synchronized FailureDetector.Config detectorConfig(int rank, FailurePolicy policy) {
    return new FailureDetector.Config(
        rank,
        roster.entries().stream().map(Roster.Entry::address).toList(),
        Hmac.derive(Objects.requireNonNull(key), "control", new byte[0]),
        policy.silenceNanos(),
        policy.shrinkPatienceNanos());
  }

  synchronized byte[] secret(long communicator) {
    if (key == null) {
      key = Hmac.random();
    }
    return Hmac.derive(key, "communicator", new Encoder().int64(communicator).toBytes());
  }
}
