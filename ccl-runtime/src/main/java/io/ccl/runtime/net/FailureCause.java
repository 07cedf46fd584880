package io.ccl.runtime.net;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import java.net.ProtocolException;
import java.util.BitSet;

/**
 * A failure, in the form that ranks pass on.
 *
 * @param ranks the culprit, or those who were waited for
 */
public record FailureCause(Kind kind, BitSet ranks, String text) {
  /** Which exception it becomes, and what it proves about the culprit's process. */
  public enum Kind {
    MISMATCH,
    TIMEOUT,
    /** The culprit aborted or left, and its process may live on. */
    PEER,
    /** The culprit's process has certainly ended. */
    DEATH,
    /** The culprit cannot be heard, and may or may not be running. */
    SILENCE,
    /** The job could not form. */
    REFUSAL
  }

  public FailureCause {
    // Between threads it is never encoded, so the decoder does not get to clean it.
    text = Decoder.printable(text);
  }

  public static FailureCause blaming(Kind kind, int culprit, String text) {
    BitSet ranks = new BitSet();
    ranks.set(culprit);
    return new FailureCause(kind, ranks, text);
  }

  public static FailureCause of(Kind kind, String text) {
    return new FailureCause(kind, new BitSet(), text);
  }

  public static FailureCause read(Decoder in) throws ProtocolException {
    return new FailureCause(in.oneOf(Kind.values()), in.ranks(), in.text());
  }

  public Encoder write(Encoder out) {
    return out.tag(kind.ordinal()).ranks(ranks).text(text);
  }

  public int culprit() {
    return ranks.nextSetBit(0);
  }

  public CclException toException() {
    return switch (kind) {
      case MISMATCH -> new MismatchException(text);
      case TIMEOUT -> new CclTimeoutException(RankSets.list(ranks), text);
      case PEER, DEATH, SILENCE -> new PeerFailedException(culprit(), text);
      case REFUSAL -> new CclException(text);
    };
  }
}
