package io.ccl.backend.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;

/** Copies bytes both ways between two ranks that cannot reach each other, until either closes. */
final class Tunnel implements Task {
  private static final int BUFFER_BYTES = 128 * 1024;

  /** Bytes on their way from one socket to the other. */
  private static final class Direction {
    final ByteBuffer bytes = ByteBuffer.allocate(BUFFER_BYTES).limit(0);
    boolean sourceEnded;
    boolean targetFailed;

    void move(SelectionKey source, SelectionKey target) {
      try {
        if (!bytes.hasRemaining() && !sourceEnded) {
          sourceEnded = ((SocketChannel) source.channel()).read(bytes.clear()) < 0;
          bytes.flip();
        }
      } catch (IOException e) {
        sourceEnded = true;
        bytes.limit(0);
      }
      try {
        if (bytes.hasRemaining() && !targetFailed) {
          ((SocketChannel) target.channel()).write(bytes);
        }
      } catch (IOException e) {
        // The other direction goes on until it has passed on what the target sent last.
        targetFailed = true;
      }
    }

    int sourceInterest() {
      return bytes.hasRemaining() ? 0 : SelectionKey.OP_READ;
    }

    int targetInterest() {
      return bytes.hasRemaining() && !targetFailed ? SelectionKey.OP_WRITE : 0;
    }
  }

  private final TcpGroup group;
  private final SelectionKey first;
  private final SelectionKey second;
  private final Direction forth = new Direction();
  private final Direction back = new Direction();

  Tunnel(TcpGroup group, SelectionKey first, SelectionKey second) {
    this.group = group;
    this.first = first;
    this.second = second;
    group.tunnels.incrementAndGet();
  }

  @Override
  public boolean step(long nowNanos) {
    forth.move(first, second);
    back.move(second, first);
    first.interestOps(forth.sourceInterest() | back.targetInterest());
    second.interestOps(back.sourceInterest() | forth.targetInterest());
    return forth.sourceEnded
        || back.sourceEnded
        || (forth.targetFailed && back.targetFailed)
        || group.isClosed();
  }

  @Override
  public void disconnect() {
    Sockets.close(first.channel());
    Sockets.close(second.channel());
    group.tunnels.decrementAndGet();
  }
}
