package io.ccl.runtime.memory;

import io.ccl.DataType;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.HostMemory;
import io.ccl.spi.Lane;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Sends on one lane. A transport reads only host memory, so device memory is copied there in
 * chunks.
 */
public final class LaneSender {
  private static final long TOTAL_STAGING_BYTES = 16 << 20;

  private final RankTransport transport;
  private final Lane lane;
  private final RankDevice<?> byteDevice;
  private final long chunk;
  private final @Nullable HostMemory[] stages;
  private final long[] stagedBytes;
  private final long[] sentBytes;

  public LaneSender(RankTransport transport, Lane lane, RankMemory memory, int size) {
    this.transport = transport;
    this.lane = lane;
    this.byteDevice = memory.device(DataType.UINT8);
    this.chunk = Long.highestOneBit(Math.clamp(TOTAL_STAGING_BYTES / size, 16 << 10, 1 << 20));
    int staged = memory.isHost() ? 0 : size;
    this.stages = new HostMemory[staged];
    this.stagedBytes = new long[staged];
    this.sentBytes = new long[staged];
  }

  /** As {@link RankTransport#trySend}. */
  public long trySend(int peer, long stamp, DeviceMemory source, long offset, long length) {
    return source instanceof HostMemory host
        ? transport.trySend(lane, peer, stamp, host, offset, length)
        : trySendStaged(peer, stamp, source, offset, length);
  }

  private long trySendStaged(int peer, long stamp, DeviceMemory source, long offset, long length) {
    HostMemory stage = stages[peer];
    if (stage == null) {
      stage = byteDevice.allocateStaging(chunk);
      stages[peer] = stage;
    }
    if (sentBytes[peer] == stagedBytes[peer]) {
      sentBytes[peer] = 0;
      stagedBytes[peer] = Math.min(chunk, length);
      byteDevice.read(source, offset, stage.segment(), 0, stagedBytes[peer]);
    }
    long sent =
        transport.trySend(
            lane, peer, stamp, stage, sentBytes[peer], stagedBytes[peer] - sentBytes[peer]);
    sentBytes[peer] += sent;
    return sent;
  }

  /** Frees the staging memory, once the transport is closed. */
  public void free() {
    for (HostMemory stage : stages) {
      if (stage != null) {
        byteDevice.freeStaging(stage);
      }
    }
    Arrays.fill(stages, null);
  }
}
