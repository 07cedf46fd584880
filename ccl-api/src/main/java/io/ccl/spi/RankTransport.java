package io.ccl.spi;

import io.ccl.ReduceOp;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reliable, ordered bytes between the ranks of one communicator, per peer and {@link Lane}.
 *
 * <p>No method blocks, and a rank is never its own peer. One thread calls at a time, though not
 * always the same one. Hot paths should allocate nothing. Buffering is bounded, and may be none.
 *
 * <p>An <em>offer</em> is a range of bytes given to {@link #trySend}. It arrives in one or more
 * <em>fragments</em>.
 *
 * <p>Do not throw for a broken link. Hand over all that had arrived, then return 0 from {@link
 * #trySend} and {@link #tryReceive}, and report what was seen through {@link #evidence}. The
 * runtime decides what it means. Throw {@link io.ccl.CclException} only for a fault of this rank.
 */
public interface RankTransport extends AutoCloseable {
  /** Bytes are split only at multiples of this, from the start of an offer. It never changes. */
  int GRANULE = 8;

  /** Returns a short name for statistics, such as {@code tcp}. */
  String name();

  /**
   * Sends as much of a range as the transport can take now, from its start. The runtime offers the
   * rest again, unchanged and under the same stamp, before it offers anything else on this lane to
   * this peer. So a transport may lend the range, letting the peer read it in place, and report it
   * as taken once the peer has read it.
   *
   * @param stamp 64 opaque bits to deliver with each fragment of these bytes
   * @param bytes at least 1, and possibly more than 2^31
   * @return how many bytes it took, which the caller may now overwrite: all, or a multiple of
   *     {@link #GRANULE}, 0 included
   */
  long trySend(Lane lane, int peer, long stamp, HostMemory source, long offset, long bytes);

  /**
   * Passes the next fragment from a peer to the sink, if one has arrived. It calls the sink at most
   * once. A fragment holds bytes of one offer only, and is the rest of that offer or a multiple of
   * {@link #GRANULE}. It must be cheap to ask about a peer that never sends.
   *
   * @return what the sink returned; or 0 if nothing has arrived, or if the peer took back lent
   *     bytes while the sink read them, which breaks the link
   */
  long tryReceive(Lane lane, int peer, FragmentSink sink);

  /** The state of a shortcut, such as {@link #tryReduceInPlace}. */
  enum Shortcut {
    /** Nothing has changed: the runtime moves the range in the usual way. */
    DECLINED,
    /** The runtime calls again with the same arguments, and nothing else on this link and lane. */
    WAITING,
    /** The range holds the result, and the peer has stopped touching it. */
    DONE
  }

  /**
   * An optional shortcut for when this rank and a peer send each other a range on the collective
   * lane, and this rank reduces what it gets into the range that it sent. A transport that can
   * reach the peer's memory may instead leave the result on both ranks. Either both get {@code
   * DONE} or neither does: it must decline if the peer's stamp or length differs, or if the peer
   * sends in the usual way, as it does if its call is not in place.
   *
   * @param device a host device, to reduce with
   * @param op a built-in operator that is its own combiner, so that operand order does not matter
   */
  default Shortcut tryReduceInPlace(
      int peer,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory memory,
      long offset,
      long bytes) {
    return Shortcut.DECLINED;
  }

  /**
   * An optional shortcut for an all-reduce in place among all ranks, of which there are three or
   * more. Each rank has a range of the same length, and owns one shard of it. Without the shortcut,
   * each rank's next use of the collective lane is to send to every peer and receive from every
   * peer. A transport that can reach all peers' memory may instead reduce its shard there, and
   * write the result to all ranks. Either all ranks get {@code DONE} or none does: it must decline
   * if any peer's stamp or length differs, or if any peer sends in the usual way.
   *
   * <p>After {@code WAITING}, the runtime makes no other call on the collective lane but {@link
   * #flush}.
   *
   * @param peers all other ranks, in the order in which their shards are combined with this rank's
   *     own; it must not be changed or kept
   * @param device a host device, to reduce with
   * @param op a built-in operator; if it is not its own combiner, {@link RankDevice#finish} follows
   * @param shardStart where this rank's shard starts, in bytes from the start of the range
   */
  default Shortcut tryAllReduceInPlace(
      int[] peers,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory memory,
      long offset,
      long bytes,
      long shardStart,
      long shardBytes) {
    return Shortcut.DECLINED;
  }

  /**
   * An optional shortcut for a long receive on the collective lane, while this rank has nothing
   * else to do. A transport whose peer can reach this rank's memory may have the peer, which only
   * calls {@link #trySend}, deliver part of its offer itself. It must decline unless the next bytes
   * are a whole offer of this stamp and length, and must not wait for help that has not begun.
   *
   * @param device a host device, to reduce with
   * @param op null to copy what arrives to the target; or a built-in operator that is its own
   *     combiner, to store there what arrives combined with the operand
   * @param operand the target's own range, or a disjoint one
   */
  default Shortcut tryReceiveWithHelp(
      int peer,
      long stamp,
      RankDevice<?> device,
      @Nullable ReduceOp op,
      HostMemory target,
      long targetOffset,
      HostMemory operand,
      long operandOffset,
      long bytes) {
    return Shortcut.DECLINED;
  }

  /**
   * Makes progress with bytes that {@link #trySend} took but the transport still holds. The runtime
   * calls it while it waits, and until it returns true before a call ends.
   *
   * @return whether all bytes taken on the lane will arrive with no further call from this rank
   */
  default boolean flush(Lane lane) {
    return true;
  }

  /**
   * As {@link #flush(Lane)}, for one peer's bytes. Override it if one peer that does not receive
   * can keep {@code flush(lane)} false, so that messages to other peers can still complete.
   */
  default boolean flush(Lane lane, int peer) {
    return flush(lane);
  }

  /**
   * Makes progress with sending before an orderly close. The runtime calls it until it returns
   * true.
   *
   * @return whether all bytes taken will arrive, or their peer has gone, even if this process ends
   */
  default boolean drain() {
    return true;
  }

  /**
   * Returns a description of how the link to a peer broke, once nothing more can arrive from it.
   */
  default Optional<String> evidence(int peer) {
    return Optional.empty();
  }

  /**
   * Returns whether the peers are reached through memory, which affects the choice of algorithms
   * and tile sizes.
   */
  default boolean isMemory() {
    return false;
  }

  /**
   * Releases everything without waiting for a peer. It is also called when a communicator fails, so
   * it must take back whatever memory was lent: no peer may accept bytes that it read after this,
   * or write any. Afterwards the {@code try} methods throw {@link IllegalStateException}, and a
   * second close does nothing.
   */
  @Override
  void close();
}
