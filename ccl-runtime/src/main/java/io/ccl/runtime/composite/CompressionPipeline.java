package io.ccl.runtime.composite;

import io.ccl.runtime.collective.CallScope;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a compressed call in rounds of a few blocks. Whenever a round's transfer waits for a peer or
 * for the network, the thread encodes a block of the next round, or decodes one of the last round.
 */
abstract class CompressionPipeline {
  final CallScope scope;
  final int rank;
  final int size;

  // A round is encoded or decoded while its neighbour is transferred, so they take turns in these.
  private final Frames[] outgoing = {new Frames(), new Frames()};
  private final Frames[] incoming = {new Frames(), new Frames()};

  private final BooleanSupplier whileWaiting = this::workWhileWaiting;
  private final Backlog encoding = new Backlog();
  private final Backlog decoding = new Backlog();
  private @Nullable RuntimeException failure;

  /** The blocks of a round that are still to be encoded, or to be decoded. */
  private static final class Backlog {
    long round;
    int next;
    int end;

    void set(long newRound, int blocks) {
      round = newRound;
      next = 0;
      end = blocks;
    }
  }

  CompressionPipeline(CallScope scope) {
    this.scope = scope;
    this.rank = scope.rank();
    this.size = scope.size();
  }

  abstract int blocksToEncode(long round);

  /** Appends a block's frame. */
  abstract void encode(long round, int block, Frames frames);

  /** Runs the round's collectives, and returns how many blocks are left to {@link #decode}. */
  abstract int transfer(long round, Frames encoded, Frames received);

  /** Stores a block of the result. */
  abstract void decode(long round, int block, Frames received);

  final void runRounds(long rounds) {
    failure = null;
    decoding.set(0, 0);
    startEncoding(0, rounds);
    scope.whileWaiting(whileWaiting);
    try {
      for (long round = 0; round < rounds; round++) {
        finish(encoding);
        startEncoding(round + 1, rounds);
        int undecoded = transfer(round, turn(outgoing, round), turn(incoming, round));
        if (failure != null) {
          throw failure;
        }
        finish(decoding);
        decoding.set(round, undecoded);
      }
      finish(decoding);
    } finally {
      scope.whileWaiting(null);
    }
  }

  private void startEncoding(long round, long rounds) {
    encoding.set(round, round < rounds ? blocksToEncode(round) : 0);
    turn(outgoing, round).clear();
  }

  private void finish(Backlog backlog) {
    while (backlog.next < backlog.end) {
      advance(backlog);
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private void advance(Backlog backlog) {
    if (backlog == encoding) {
      encode(backlog.round, backlog.next++, turn(outgoing, backlog.round));
    } else {
      decode(backlog.round, backlog.next++, turn(incoming, backlog.round));
    }
  }

  /** Keeps an exception for later, so that the collective does not take it for its transport's. */
  private boolean workWhileWaiting() {
    Backlog backlog = encoding.next < encoding.end ? encoding : decoding;
    if (failure != null || backlog.next == backlog.end) {
      return false;
    }
    try {
      advance(backlog);
    } catch (RuntimeException e) {
      failure = e;
    }
    return true;
  }

  private static Frames turn(Frames[] pair, long round) {
    return pair[(int) round & 1];
  }
}
