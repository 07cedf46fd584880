package io.ccl.runtime.net;

import io.ccl.internal.CclRuntime;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.List;

/**
 * The ranks of a job that has formed, in order. A process's place here is its <em>job rank</em>,
 * which never changes. Each process that joins later gets the next unused one.
 */
public record Roster(long job, List<Entry> entries) {
  /** How many processes a job may have in all, over its whole life. */
  public static final int MAX_JOB_RANKS = 1 << 20;

  /**
   * One process.
   *
   * @param id chosen at random by a newcomer, and 0 for a process that formed the job
   * @param host equal for exactly the processes that share a host
   * @param localRank the lowest number that no other member on its host had when it joined
   * @param address where it listens for the others
   */
  public record Entry(
      long id, long host, int localRank, String hostName, long pid, InetSocketAddress address) {
    public static Entry read(Decoder in) throws ProtocolException {
      return new Entry(
          in.int64(), in.int64(), in.rank(), in.text(), in.int64(), in.socketAddress());
    }

    public Encoder write(Encoder out) {
      return out.int64(id)
          .int64(host)
          .int32(localRank)
          .text(hostName)
          .int64(pid)
          .socketAddress(address);
    }

    public Entry withLocalRank(int number) {
      return new Entry(id, host, number, hostName, pid, address);
    }

    public String whereabouts() {
      return Roster.whereabouts(hostName, pid);
    }
  }

  /** A process with its job rank. */
  public record Member(int jobRank, Entry entry) {
    public static Member read(Decoder in) throws ProtocolException {
      return new Member(in.jobRank(), Entry.read(in));
    }

    public Encoder write(Encoder out) {
      return entry.write(out.int32(jobRank));
    }
  }

  /** Returns the host and process id, for messages. */
  public static String whereabouts(String hostName, long pid) {
    return "host " + hostName + ", pid " + pid;
  }

  public static Roster read(Decoder in) throws ProtocolException {
    return new Roster(in.int64(), in.list(CclRuntime.MAX_RANKS, () -> Entry.read(in)));
  }

  public Encoder write(Encoder out) {
    return out.int64(job).list(entries, entry -> entry.write(out));
  }
}
