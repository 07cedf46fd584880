package io.ccl.runtime.net;

import io.ccl.internal.CclRuntime;
import java.net.ProtocolException;
import java.util.BitSet;
import java.util.List;

/**
 * The members of a communicator's successor, which is the value that a shrink agrees on.
 *
 * @param survivors numbered as in the communicator; empty only in {@link #NONE}
 * @param newcomers the processes that follow them
 */
public record Succession(BitSet survivors, List<Roster.Member> newcomers) {
  /** Stands for no value: nothing has been accepted, or decided, yet. */
  public static final Succession NONE = new Succession(new BitSet(), List.of());

  public boolean isNone() {
    return survivors.isEmpty();
  }

  static Succession read(Decoder in) throws ProtocolException {
    return new Succession(in.ranks(), in.list(CclRuntime.MAX_RANKS, () -> Roster.Member.read(in)));
  }

  Encoder write(Encoder out) {
    return out.ranks(survivors).list(newcomers, each -> each.write(out));
  }
}
