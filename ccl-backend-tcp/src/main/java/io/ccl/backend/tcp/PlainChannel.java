package io.ccl.backend.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicLong;

/** A non-blocking socket without TLS. It counts the bytes that it sends and reads. */
final class PlainChannel implements TcpChannel {
  private final SocketChannel channel;
  private final AtomicLong readBytes = new AtomicLong();
  private long sentBytes;

  PlainChannel(SocketChannel channel) {
    this.channel = channel;
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    int written = channel.write(source);
    sentBytes += written;
    return written;
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    int read = channel.read(target);
    if (read > 0) {
      readBytes.setRelease(readBytes.getPlain() + read);
    }
    return read;
  }

  @Override
  public boolean flush() {
    return true;
  }

  @Override
  public long sentBytes() {
    return sentBytes;
  }

  @Override
  public long arrivedBytes() throws IOException {
    // In this order, bytes that another thread is reading are counted at most once.
    long read = readBytes.getAcquire();
    return read + channel.socket().getInputStream().available();
  }

  @Override
  public void close() {
    Sockets.close(channel);
  }
}
