package io.ccl.backend.aeron;

import io.ccl.spi.Group;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;

/**
 * Streams through shared memory. A publisher advances only while the stream's driver runs, so each
 * stream is in its receiver's driver: then no pair of ranks depends on a third. A driver accepts
 * clients for as long as it runs, because a newcomer may join the job at any time.
 */
final class IpcMedium implements Medium {
  private static final String CHANNEL = "aeron:ipc?alias=ccl";
  private static final int MTU_BYTES = 32 * 1024 + 32;

  private final AeronNode node;
  private final Semaphore wakeups = new Semaphore(0);

  IpcMedium(AeronNode node) {
    this.node = node;
  }

  @Override
  public String inboundChannel() {
    return CHANNEL;
  }

  @Override
  public byte[] encodedAddress() {
    return node.directory().toString().getBytes(StandardCharsets.UTF_8);
  }

  @Override
  public GroupChannels openChannels(
      Group group,
      GroupIds ids,
      List<byte[]> addresses,
      int termBytes,
      List<InboundStream> inbounds) {
    List<DriverClient> clients =
        addresses.stream()
            .map(address -> node.client(Path.of(new String(address, StandardCharsets.UTF_8))))
            .toList();
    group.allGather(new byte[0]);
    String channel = CHANNEL + "|mtu=" + Math.min(MTU_BYTES, termBytes / 8);
    return new GroupChannels() {
      private boolean closed;

      @Override
      public DriverClient client(int peer) {
        return clients.get(peer);
      }

      @Override
      public String channel(int peer) {
        return channel;
      }

      @Override
      public void close(IntPredicate sentToThisRank) {
        if (!closed) {
          closed = true;
          clients.forEach(client -> client.transports--);
        }
      }
    };
  }

  @Override
  public boolean await(long millis) {
    try {
      wakeups.tryAcquire(millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return false;
  }

  @Override
  public void wake() {
    wakeups.release();
  }

  @Override
  public void close() {}
}
