package io.ccl.runtime.composite;

import static io.ccl.Compressor.BLOCK_ELEMENTS;

import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.internal.Buffer;
import io.ccl.internal.BufferList;
import io.ccl.runtime.collective.CallScope;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies the data and the residual of a compressed all-reduce to and from a host tile, one block at
 * a time.
 */
final class TiledValues implements Compressor.Values {
  private final CallScope scope;
  private final DataType<?> type;
  private CompressionTile tile;
  private @Nullable BufferList data;
  private @Nullable Buffer<?> residual;
  // The buffer of the list that was last copied, and where it starts among all their elements.
  private int cursor;
  private long cursorOffset;

  TiledValues(CallScope scope, DataType<?> type) {
    this.scope = scope;
    this.type = type;
    this.tile = CompressionTile.of(type, 0);
  }

  void attach(BufferList newData, Buffer<?> newResidual) {
    data = newData;
    residual = newResidual;
    cursor = 0;
    cursorOffset = 0;
    if (tile.data.count() < countOf(0)) {
      tile = CompressionTile.of(type, Math.min(BLOCK_ELEMENTS, 2 * countOf(0)));
    }
  }

  /** Drops the references to the caller's buffers. */
  void detach() {
    data = null;
    residual = null;
  }

  @Override
  public long count() {
    return Objects.requireNonNull(data, "the call is over").total();
  }

  @Override
  public Compressor.Block block(long index) {
    if (!load(Objects.checkIndex(index, blocks()))) {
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
    return (int) Math.min(BLOCK_ELEMENTS, count() - block * BLOCK_ELEMENTS);
  }

  /** Writes a block's frame, and stores what was not sent in the residual. */
  void encode(long block, Compressor.Codec codec, ByteBuffer frame) {
    CompressedFrames.encode(tile, load(block), codec, frame);
    tile.stageResidual();
    scope.copy(
        Objects.requireNonNull(residual), block * BLOCK_ELEMENTS, tile.residual, 0, tile.count);
  }

  /** Returns zeros to add a block's frames to. */
  CompressionTile emptySum(long block) {
    tile.count = countOf(block);
    tile.clear();
    return tile;
  }

  /** Copies the start of a buffer over the data, starting at a block. */
  void store(long block, Buffer<?> source, long count) {
    copy(block * BLOCK_ELEMENTS, source, count, true);
  }

  private boolean load(long block) {
    tile.count = countOf(block);
    copy(block * BLOCK_ELEMENTS, tile.data, tile.count, false);
    scope.copy(
        tile.residual, 0, Objects.requireNonNull(residual), block * BLOCK_ELEMENTS, tile.count);
    return tile.addResidual();
  }

  private void copy(long from, Buffer<?> staging, long count, boolean toData) {
    BufferList parts = Objects.requireNonNull(data);
    while (cursorOffset > from) {
      cursorOffset -= parts.get(--cursor).count();
    }
    for (long done = 0; done < count; ) {
      Buffer<?> part = parts.get(cursor);
      long offset = from + done - cursorOffset;
      long length = Math.min(count - done, part.count() - offset);
      if (length <= 0) {
        cursorOffset += part.count();
        cursor++;
        continue;
      }
      if (toData) {
        scope.copy(part, offset, staging, done, length);
      } else {
        scope.copy(staging, done, part, offset, length);
      }
      done += length;
    }
  }
}
