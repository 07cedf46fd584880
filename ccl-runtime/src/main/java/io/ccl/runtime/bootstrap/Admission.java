package io.ccl.runtime.bootstrap;

import static io.ccl.internal.CclRuntime.MAX_RANKS;

import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.Roster;
import java.net.ProtocolException;
import java.util.List;

/**
 * What a newcomer needs to know of the first membership that has it.
 *
 * @param communicator that membership's id
 * @param members in rank order, which puts the newcomers last
 * @param voters how many of them are survivors
 * @param previous the job ranks of the communicator that is being reconfigured
 */
public record Admission(
    long job,
    long communicator,
    List<Roster.Member> members,
    int voters,
    List<Integer> previous,
    SizeLimits limits) {

  static Admission read(Decoder in) throws ProtocolException {
    long job = in.int64();
    long communicator = in.int64();
    List<Roster.Member> members = in.list(MAX_RANKS, () -> Roster.Member.read(in));
    return new Admission(
        job,
        communicator,
        members,
        in.upTo(members.size()),
        in.list(MAX_RANKS, in::jobRank),
        new SizeLimits(in.upTo(MAX_RANKS), in.upTo(MAX_RANKS)));
  }

  Encoder write(Encoder out) {
    out.int64(job).int64(communicator).list(members, each -> each.write(out)).int32(voters);
    return out.list(previous, out::int32).int32(limits.least()).int32(limits.most());
  }

  /** Returns the rank of the newcomer with this id, or -1 if it is none of the members. */
  public int rankOf(long id) {
    for (int rank = voters; rank < members.size(); rank++) {
      if (members.get(rank).entry().id() == id) {
        return rank;
      }
    }
    return -1;
  }
}
