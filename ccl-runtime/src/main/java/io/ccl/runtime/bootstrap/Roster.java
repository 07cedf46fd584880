package io.ccl.runtime.bootstrap;

import io.ccl.internal.CclRuntime;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;

/** The ranks of a job that has formed, in order. */
public record Roster(long job, List<Entry> entries) {
  /**
   * One rank.
   *
   * @param host hosts are numbered from 0, in the order of their lowest ranks
   * @param address where it listens for the others
   */
  public record Entry(int host, String hostName, long pid, InetSocketAddress address) {
    public String whereabouts() {
      return ProcessInfo.whereabouts(hostName, pid);
    }
  }

  public static Roster read(Decoder in) throws ProtocolException {
    long job = in.int64();
    List<Entry> entries = new ArrayList<>();
    for (int left = in.upTo(CclRuntime.MAX_RANKS); left > 0; left--) {
      entries.add(new Entry(in.rank(), in.text(), in.int64(), Addresses.readWithPort(in)));
    }
    return new Roster(job, entries);
  }

  public Encoder write(Encoder out) {
    out.int64(job).int32(entries.size());
    for (Entry entry : entries) {
      out.int32(entry.host).text(entry.hostName).int64(entry.pid);
      Addresses.writeWithPort(entry.address, out);
    }
    return out;
  }
}
