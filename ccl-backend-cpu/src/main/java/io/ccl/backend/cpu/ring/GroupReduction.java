package io.ccl.backend.cpu.ring;

import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.Arithmetic;
import io.ccl.backend.cpu.kernel.Copies;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport.Shortcut;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A zero-copy all-reduce among three or more ranks, as {@link SharedReduction} is between two.
 *
 * <p>Each rank lends its range to all peers in SHARE cells, or to none, and then it sends them data
 * instead. So every rank sees the same set of SHARE cells, and all decide alike. If the set is
 * complete, each rank reduces its own shard across all buffers, and writes the result to all.
 */
public final class GroupReduction {
  /** A block of the result stays in the L1 cache while the peers' blocks are read and written. */
  private static final long BLOCK_BYTES = 8 << 10;

  private final SharedLink[] links;
  private final @Nullable MemorySegment[] peerMemory;
  private final long[] peerOffsets;
  private boolean proposed;
  private boolean ownShardDone;

  /** The links are those to all peers, indexed by rank; this rank's own entry is never read. */
  public GroupReduction(SharedLink[] links) {
    this.links = links.clone();
    this.peerMemory = new MemorySegment[links.length];
    this.peerOffsets = new long[links.length];
  }

  /** See {@link io.ccl.spi.RankTransport#tryAllReduceInPlace}. */
  public Shortcut advance(
      int[] peers,
      long stamp,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory memory,
      long offset,
      long bytes,
      long shardStart,
      long shardBytes) {
    if (!proposed) {
      for (int peer : peers) {
        if (!links[peer].writer.canLend(memory)) {
          return Shortcut.DECLINED;
        }
        if (!links[peer].writer.hasCell()) {
          return Shortcut.WAITING;
        }
      }
      for (int peer : peers) {
        links[peer].writer.tryLend(RingBuffer.SHARE, stamp, memory, offset, bytes);
      }
      proposed = true;
    }
    if (!ownShardDone) {
      for (int peer : peers) {
        RingReader reader = links[peer].reader;
        if (reader.nextKind() == RingReader.NOTHING) {
          return Shortcut.WAITING;
        }
        if (!reader.isNext(RingBuffer.SHARE, stamp, bytes)) {
          return withdraw(peers);
        }
      }
      ownShardDone = tryReduceShard(peers, device, op, memory, offset, shardStart, shardBytes);
    }
    boolean done = ownShardDone;
    for (int i = 0; done && i < peers.length; i++) {
      RingWriter writer = links[peers[i]].writer;
      done = !writer.isOnLoan() || writer.tryEndLoan();
    }
    if (!done) {
      return Shortcut.WAITING;
    }
    proposed = false;
    ownShardDone = false;
    return Shortcut.DONE;
  }

  /** No peer touches the range, since none can see a complete set. They skip the SHARE cells. */
  private Shortcut withdraw(int[] peers) {
    for (int peer : peers) {
      links[peer].writer.endLoan();
    }
    proposed = false;
    return Shortcut.DECLINED;
  }

  /** Returns false if a peer's memory cannot be opened just now, or if its link has broken. */
  private boolean tryReduceShard(
      int[] peers,
      RankDevice<?> device,
      ReduceOp op,
      HostMemory own,
      long ownAt,
      long shardStart,
      long shardBytes) {
    try {
      for (int peer : peers) {
        RingReader reader = links[peer].reader;
        reader.beginWriting();
        HostMemory lent = reader.borrow(reader.field(RingBuffer.LOAN_TICKET));
        if (lent == null) {
          return false;
        }
        peerMemory[peer] = lent.segment();
        peerOffsets[peer] = reader.field(RingBuffer.LOAN_OFFSET);
      }
      Arithmetic arithmetic = Arithmetic.of(device.type());
      for (long at = shardStart; at < shardStart + shardBytes; at += BLOCK_BYTES) {
        long length = Math.min(BLOCK_BYTES, shardStart + shardBytes - at);
        reduceBlock(peers, arithmetic, op, own.segment(), ownAt, at, length);
      }
    } catch (IllegalStateException e) {
      for (int peer : peers) {
        MemorySegment lent = peerMemory[peer];
        if (lent != null && !lent.scope().isAlive()) {
          links[peer].reader.fail("it closed the arena of a buffer while a call was using it");
          return false;
        }
      }
      throw e;
    } finally {
      Arrays.fill(peerMemory, null);
      for (int peer : peers) {
        links[peer].reader.endWriting();
      }
    }
    for (int peer : peers) {
      links[peer].reader.finishLoan();
    }
    return true;
  }

  @SuppressWarnings("NullAway") // Every peer's memory is open.
  private void reduceBlock(
      int[] peers,
      Arithmetic arithmetic,
      ReduceOp op,
      MemorySegment own,
      long ownAt,
      long at,
      long bytes) {
    ReduceOp combiner = op.combiner();
    long to = ownAt + at;
    for (int peer : peers) {
      arithmetic.reduce(
          combiner, own, to, own, to, peerMemory[peer], peerOffsets[peer] + at, bytes);
    }
    if (op != combiner) {
      arithmetic.finish(op, own, to, bytes, links.length);
    }
    for (int peer : peers) {
      Copies.copy(peerMemory[peer], peerOffsets[peer] + at, own, to, bytes);
    }
  }
}
