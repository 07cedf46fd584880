package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.runtime.trace.CallLog;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One communicator's view of the control plane, and its failure policy. Ranks are numbered within
 * the communicator. Thread-safe. Every wait here has a deadline and ends on an interrupt.
 */
public interface Membership {
  int rank();

  int size();

  /** Returns a number that is equal for exactly the ranks that share a host. */
  int host(int rank);

  /** Returns 32 bytes known to the members alone, different for each communicator. */
  byte[] secret();

  /** Returns the log that the engine writes, and that peers' inquiries are answered from. */
  CallLog calls();

  /**
   * Gathers up to {@code Group.MAX_GATHER_BYTES} from each of these ranks, which include this one,
   * in the list's order. Calls match by their list and their order.
   */
  List<byte[]> allGather(List<Integer> ranks, byte[] contribution);

  /** Returns an object that members share under an equal key, if they are threads of one run. */
  <V> Optional<V> shared(Object key, Class<V> type, Supplier<V> factory);

  /** Returns the first failure, here or on any member. It costs one volatile read. */
  @Nullable CclException failure();

  /**
   * Fails the communicator on all members, unless it has failed, and returns the first failure.
   * Peers get a mismatch or a timeout as such, and anything else as this rank's failure. It never
   * throws, even if the heap is full.
   */
  CclException fail(Throwable cause);

  /** Fails the communicator, blaming a peer for what these words say that it did. */
  CclException blame(int peer, String what);

  /** Waits, for a few seconds at most, until the traces of this rank's failures are written. */
  void awaitTraces();

  /** Gives later calls a label for errors and warnings. The function counts those calls from 0. */
  void labelCalls(LongFunction<String> labels);

  /**
   * Is told of a stall, about every 50 ms while it lasts, and does not block. It looks for
   * disagreement and departures, warns, and in the end times out, all by setting {@link #failure}.
   */
  void stalled(Stall stall);

  /** Finds out, within 2 s, why a fragment from a peer had the wrong stamp; fails with that. */
  CclException wrongStamp(int peer);

  /** Finds out, within 1 s, the first cause of a link's breaking in a wait; fails with that. */
  CclException linkBroken(int peer, String evidence);

  /** Returns whether a member has left in good order. */
  boolean hasLeft(int rank);

  /**
   * Returns the membership of these ranks, in this order. It is local: each of them calls it with
   * the same list during the same call of the log.
   */
  Membership split(List<Integer> ranks);

  /** Agrees with the other survivors on who they are. This membership has failed by then. */
  Membership shrink();

  /**
   * As {@link #fail}, and in the same step ends a shrink that is under way and fails the child or
   * successor that is being opened.
   */
  void abort(CclException cause);

  /** Keeps the aborts so far from ending the next shrink. */
  void allowShrink();

  /** Marks the end of such an opening, after which the new membership fails on its own. */
  void releaseOffspring();

  /** Writes the log, and the failure if any, to a new file in the directory. */
  Path dumpTrace(Path directory);

  /**
   * Waits until the other members are known to agree on all calls so far, or sets {@link #failure}.
   * The engine skips it when the last call has proved as much.
   *
   * @param meanwhile runs every few moments of the wait
   * @return false if a member has left without making them all
   */
  boolean confirmCalls(Runnable meanwhile);

  /**
   * Says goodbye without waiting for an answer, after all that this rank sent is safe. Peers may
   * still finish calls that this rank finished, and receive what it sent.
   */
  void leave();
}
