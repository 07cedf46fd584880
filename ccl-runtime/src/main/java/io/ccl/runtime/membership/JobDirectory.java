package io.ccl.runtime.membership;

import io.ccl.runtime.net.AddressBook;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.FailureDetector;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A job's processes, by job rank, and its key. Ranks that are threads share one, which then never
 * changes. Any thread may read it.
 */
final class JobDirectory implements AddressBook {
  /** Stands for a forgotten process, which a closed communicator's error may still name. */
  private static final Roster.Entry FORGOTTEN =
      new Roster.Entry(
          0, 0, 0, "unknown", 0, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));

  private final long jobId;
  private final Map<Integer, Roster.Entry> entries = new ConcurrentHashMap<>();
  private final int[] founders;
  private volatile int nextJobRank;
  private byte @Nullable [] key;

  /** Without a key, one is made when it is first needed, which in most runs of threads is never. */
  JobDirectory(Roster roster, byte @Nullable [] key) {
    this.jobId = roster.job();
    this.key = key;
    this.founders = new int[roster.entries().size()];
    for (int rank = 0; rank < founders.length; rank++) {
      founders[rank] = rank;
      add(new Roster.Member(rank, roster.entries().get(rank)));
    }
  }

  /** Makes the directory of a newcomer. */
  JobDirectory(long jobId, List<Roster.Member> members, byte[] key) {
    this(new Roster(jobId, List.of()), key);
    members.forEach(this::add);
  }

  long jobId() {
    return jobId;
  }

  Roster.Entry entry(int jobRank) {
    return entries.getOrDefault(jobRank, FORGOTTEN);
  }

  /** Returns the job ranks of the first world: 0, 1, 2 and so on, not to be changed. */
  int[] founders() {
    return founders;
  }

  /** Returns whether the job has admitted a newcomer. */
  boolean hasGrown() {
    return nextJobRank > founders.length;
  }

  List<Integer> jobRanks() {
    return entries.keySet().stream().sorted().toList();
  }

  synchronized void add(Roster.Member member) {
    entries.put(member.jobRank(), member.entry());
    nextJobRank = Math.max(nextJobRank, member.jobRank() + 1);
  }

  void remove(int jobRank) {
    entries.remove(jobRank);
  }

  @Override
  public boolean has(int jobRank) {
    return entries.containsKey(jobRank);
  }

  @Override
  public InetSocketAddress address(int jobRank) {
    return entry(jobRank).address();
  }

  @Override
  public int nextJobRank() {
    return nextJobRank;
  }

  synchronized byte[] key() {
    if (key == null) {
      key = Hmac.random();
    }
    return key;
  }

  FailureDetector.Config detectorConfig(int rank, FailurePolicy policy) {
    return new FailureDetector.Config(
        rank,
        this,
        Hmac.derive(key(), "control", new byte[0]),
        policy.silenceNanos(),
        policy.shrinkPatienceNanos());
  }

  byte[] secret(long communicator) {
    return Hmac.derive(key(), "communicator", new Encoder().int64(communicator).toBytes());
  }
}
