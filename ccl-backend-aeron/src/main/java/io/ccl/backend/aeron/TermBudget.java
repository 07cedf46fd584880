package io.ccl.backend.aeron;

import io.ccl.CclException;
import io.ccl.spi.Lane;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;

/**
 * Chooses a group's term length to fit the host with the least shared memory. All ranks compute the
 * same length, or throw the same exception.
 */
final class TermBudget {
  private static final long MIB = 1 << 20;

  /**
   * A driver's own memory: the command file at Aeron's smallest sizes, and some pages of the loss
   * report.
   */
  static final long DRIVER_BYTES = 11 * MIB + 64 * 1024;

  /** The budget for one rank's streams, if it talks to every peer. */
  private static final long RANK_BYTES = 256 * MIB;

  /** Streams open lazily, so a large group is refused only if it lacks room for this many peers. */
  private static final int ESSENTIAL_PEERS = 16;

  private TermBudget() {}

  static int termBytes(MediaType kind, List<HostProbe> probes, IntUnaryOperator hostOfRank) {
    Map<Integer, List<HostProbe>> hosts = new LinkedHashMap<>();
    for (int rank = 0; rank < probes.size(); rank++) {
      hosts
          .computeIfAbsent(hostOfRank.applyAsInt(rank), _ -> new ArrayList<>())
          .add(probes.get(rank));
    }
    int demanded = probes.stream().mapToInt(HostProbe::termBytes).max().orElse(0);
    int least = demanded == 0 ? AeronSettings.MIN_TERM_BYTES : demanded;
    int term = demanded == 0 ? kind.bestTermBytes() : demanded;
    int peers = probes.size() - 1;
    for (List<HostProbe> host : hosts.values()) {
      long drivers = DRIVER_BYTES * host.stream().filter(HostProbe::needsDriver).count();
      long free = host.stream().mapToLong(HostProbe::freeBytes).min().orElseThrow();
      long needed =
          drivers + host.size() * streamBytes(kind, Math.min(peers, ESSENTIAL_PEERS), least);
      if (needed > free) {
        throw refusal(kind, host, needed, free);
      }
      // A quarter stays free for other communicators and other users of the directory.
      long share = Math.min(RANK_BYTES, (free - drivers) / 4 * 3 / host.size());
      while (term > least && streamBytes(kind, peers, term) > share) {
        term /= 2;
      }
    }
    return term;
  }

  /** A log is three terms and a page. */
  private static long streamBytes(MediaType kind, int peers, int termBytes) {
    return (3L * termBytes + 4096) * kind.logsPerStream() * Lane.values().length * peers;
  }

  private static CclException refusal(
      MediaType kind, List<HostProbe> host, long needed, long free) {
    return new CclException(
        kind.backendName()
            + " needs "
            + Math.ceilDiv(needed, MIB)
            + " MiB in "
            + host.getFirst().directory()
            + " for the "
            + host.size()
            + " ranks of one host, but "
            + free / MIB
            + " MiB are free; enlarge it (docker run --shm-size), or set CCL_SHM_DIR");
  }
}
