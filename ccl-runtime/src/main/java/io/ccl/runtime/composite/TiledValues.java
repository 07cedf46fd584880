package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.internal.FloatCodec;
import io.ccl.runtime.collective.CallScope;
import io.ccl.spi.HostMemory;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies the buffers of a compressed call to and from a host tile, one block at a time. Positions
 * are those of the whole vector, of which an input or an output may hold only this rank's shard.
 */
final class TiledValues implements Compressor.Values {
  private final CallScope scope;
  private final DataType<?> type;
  private final ListCursor input;
  private final ListCursor output;
  private final Compressor.Values tileAlone = new TileAlone();
  private CompressionTile tile;
  private @Nullable FusedCodec fused;
  private @Nullable Buffer<?> residual;
  private long count;

  TiledValues(CallScope scope, DataType<?> type) {
    this.scope = scope;
    this.type = type;
    this.input = new ListCursor(scope);
    this.output = new ListCursor(scope);
    this.tile = CompressionTile.of(type, 0);
  }

  /** A list that is shorter than the other one holds this rank's shard. */
  void attach(BufferList in, BufferList out, @Nullable Buffer<?> newResidual) {
    count = Math.max(in.total(), out.total());
    input.attach(in, in.total() < count ? scope.rank() * in.total() : 0);
    output.attach(out, out.total() < count ? scope.rank() * out.total() : 0);
    residual = newResidual;
    if (tile.data.count() < countOf(0)) {
      tile = CompressionTile.of(type, Math.min(BLOCK_ELEMENTS, 2 * countOf(0)));
    }
  }

  /** Drops the references to the caller's buffers. */
  void detach() {
    input.detach();
    output.detach();
    residual = null;
  }

  @Override
  public long count() {
    return count;
  }

  @Override
  public Compressor.Block block(long index) {
    long start = Objects.checkIndex(index, blocks()) * BLOCK_ELEMENTS;
    if (loadFinite(start, countOf(index), null)) {
      return tile;
    }
    load(start, countOf(index));
    if (!addResidual(start)) {
      for (int i = 0; i < tile.count; i++) {
        if (!Double.isFinite(tile.get(i))) {
          tile.set(i, 0);
        }
      }
    }
    return tile;
  }

  DataType<?> type() {
    return type;
  }

  int countOf(long block) {
    return (int) Math.min(BLOCK_ELEMENTS, count - block * BLOCK_ELEMENTS);
  }

  /** Fills the tile from the input. */
  void load(long start, int length) {
    tile.count = length;
    input.copy(start, tile.data, length, false);
    tile.takeInput();
  }

  /** Fills the tile with zeros, to add a block's frames to, and returns it. */
  CompressionTile emptySum(int length) {
    tile.count = length;
    tile.clear();
    return tile;
  }

  /**
   * Appends the frame of the tile plus the residual, and stores what was not sent in the residual.
   *
   * @param alone whether the codec first surveys this block, as if there were no other
   */
  void encode(long start, Compressor.Codec codec, boolean alone, Frames frames) {
    encodeSum(start, addResidual(start), codec, alone, frames);
  }

  /** As {@link #load} and then {@link #encode}, but in one pass where that is possible. */
  void loadAndEncode(long start, int length, Compressor.Codec codec, Frames frames) {
    Compressor compressor = fusedCompressor(codec);
    if (!loadFinite(start, length, compressor)) {
      load(start, length);
      encode(start, codec, false, frames);
    } else if (compressor == null) {
      encodeSum(start, true, codec, false, frames);
    } else {
      Buffer<?> kept = Objects.requireNonNull(residual);
      ByteBuffer frame = frames.begin(CompressedFrames.maxBytes(codec, length)).putInt(0);
      fused()
          .encode(
              compressor,
              ((FloatTile) tile).fillFinite(),
              frame,
              frame.position(),
              segmentOf(kept),
              offsetOf(kept, start));
      frame.position(frame.position() + codec.maxPayloadBytes(length));
      frames.end();
    }
  }

  /**
   * Stores the sum of frames, divided by a number, straight in the output. Returns false if the
   * caller must do it through the tile instead.
   *
   * @param indices the frames to add, which this replaces by where their payloads start
   */
  boolean tryStoreSum(
      long start, int length, Compressor.Codec codec, Frames frames, int[] indices, int divisor) {
    Compressor compressor = fusedCompressor(codec);
    Buffer<?> target =
        compressor != null && isWholeFloatBlock(length) && VectorWarmUp.isWarm()
            ? output.holder(start, length)
            : null;
    if (compressor == null || target == null || !target.isHost()) {
      return false;
    }
    ByteBuffer payloads = frames.plainPayloads(indices, codec.maxPayloadBytes(length));
    return payloads != null
        && fused()
            .decode(
                compressor,
                payloads,
                indices,
                divisor,
                segmentOf(target),
                offsetOf(target, output.indexInHolder(start)));
  }

  /** Fills the tile with input plus residual in one pass, if it can and all the sums are finite. */
  private boolean loadFinite(long start, int length, @Nullable Compressor next) {
    Buffer<?> kept = residual;
    Buffer<?> data = isWholeFloatBlock(length) ? input.holder(start, length) : null;
    return data != null
        && kept != null
        && data.isHost()
        && kept.isHost()
        && VectorWarmUp.mayServeBlock()
        && fused()
            .add(
                segmentOf(data),
                offsetOf(data, input.indexInHolder(start)),
                segmentOf(kept),
                offsetOf(kept, start),
                ((FloatTile) tile).fillFinite(),
                next);
  }

  private boolean isWholeFloatBlock(int length) {
    return type == DataType.FLOAT32 && length == BLOCK_ELEMENTS;
  }

  private FusedCodec fused() {
    if (fused == null) {
      fused = new FusedCodec();
    }
    return fused;
  }

  private static @Nullable Compressor fusedCompressor(Compressor.Codec codec) {
    return codec instanceof FloatCodec dense && FusedCodec.handles(dense.compressor())
        ? dense.compressor()
        : null;
  }

  private static MemorySegment segmentOf(Buffer<?> buffer) {
    return ((HostMemory) buffer.memory()).segment();
  }

  private static long offsetOf(Buffer<?> buffer, long index) {
    return buffer.offset() + index * Float.BYTES;
  }

  private void encodeSum(
      long start, boolean finite, Compressor.Codec codec, boolean alone, Frames frames) {
    CompressedFrames.encode(
        tile,
        finite,
        alone ? tileAlone : null,
        codec,
        frames.begin(CompressedFrames.maxBytes(codec, tile.count)));
    frames.end();
    if (residual != null) {
      tile.stageResidual();
      scope.copy(residual, start, tile.data, 0, tile.count);
    }
  }

  /** Copies the tile, divided by a number, to the output. */
  void storeSum(long start, int divisor) {
    tile.stageResult(divisor);
    store(start, tile.data, tile.count);
  }

  /** Copies the start of a buffer to the output. */
  void store(long start, Buffer<?> source, long length) {
    output.copy(start, source, length, true);
  }

  /** Returns whether all values are then finite. */
  private boolean addResidual(long start) {
    if (residual == null) {
      return tile.allFinite();
    }
    scope.copy(tile.residual, 0, residual, start, tile.count);
    return tile.addResidual();
  }

  private final class TileAlone implements Compressor.Values {
    @Override
    public long count() {
      return tile.count;
    }

    @Override
    public Compressor.Block block(long index) {
      Objects.checkIndex(index, 1);
      return tile;
    }
  }
}
