package io.ccl.runtime.bootstrap;

import static io.ccl.internal.CclRuntime.MAX_RANKS;

import io.ccl.runtime.net.ControlCodec;
import io.ccl.runtime.net.ControlMessage.Wait;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.Roster;
import java.net.ProtocolException;
import java.util.List;

/**
 * What one rank is doing, for {@code ccl status}.
 *
 * @param network that of its {@link ProcessInfo}
 * @param members those of its latest world, in rank order, or none if they were not asked for
 * @param applicants how many newcomers wait at this rank
 * @param failure that of its latest world, or empty
 */
public record RankReport(
    long job,
    String jobName,
    String network,
    List<Roster.Member> members,
    int applicants,
    String failure,
    List<LatestCall> calls,
    List<Waiting> waits) {
  private static final int MAX_ITEMS = 1 << 16;

  /** The latest collective on one open communicator, and how long ago it began. */
  public record LatestCall(long communicator, long number, String text, long ageNanos) {}

  /**
   * A wait of one of its threads. For a collective, the peers are all members of the communicator.
   *
   * @param timed whether it has a deadline; a wait with none is idle, and blames nobody
   */
  public record Waiting(Wait on, long nanos, boolean timed) {}

  static RankReport read(Decoder in) throws ProtocolException {
    return new RankReport(
        in.int64(),
        in.text(),
        in.text(),
        in.list(MAX_RANKS, () -> Roster.Member.read(in)),
        in.upTo(MAX_RANKS),
        in.text(),
        in.list(MAX_ITEMS, () -> new LatestCall(in.int64(), in.int64(), in.text(), in.int64())),
        in.list(MAX_ITEMS, () -> new Waiting(ControlCodec.readWait(in), in.int64(), in.flag())));
  }

  Encoder write(Encoder out) {
    out.int64(job).text(jobName).text(network).list(members, each -> each.write(out));
    out.int32(applicants).text(failure);
    out.list(
        calls, it -> out.int64(it.communicator).int64(it.number).text(it.text).int64(it.ageNanos));
    return out.list(waits, it -> ControlCodec.writeWait(it.on, out).int64(it.nanos).flag(it.timed));
  }
}
