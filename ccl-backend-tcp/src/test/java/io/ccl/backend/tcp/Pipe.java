package io.ccl.backend.tcp;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;

/** One end of an in-memory channel, which moves a random number of bytes at a time. */
final class Pipe implements TcpChannel {
  private final ByteBuffer unread = ByteBuffer.allocate(400_000);
  private final ByteArrayOutputStream written = new ByteArrayOutputStream();
  private final Random random;
  private final int mostBytes;
  private Pipe other = this;
  private boolean closed;

  Pipe(long seed, int mostBytes) {
    this.random = new Random(seed);
    this.mostBytes = mostBytes;
  }

  static List<Pipe> pair(long seed, int mostBytes) {
    Pipe first = new Pipe(seed, mostBytes);
    Pipe second = new Pipe(~seed, mostBytes);
    first.other = second;
    second.other = first;
    return List.of(first, second);
  }

  /** Returns all that was written at this end. */
  byte[] written() {
    return written.toByteArray();
  }

  /** Returns the bytes that wait to be read at this end: those before the buffer's position. */
  ByteBuffer unread() {
    return unread;
  }

  @Override
  public int write(ByteBuffer source) {
    byte[] bytes = new byte[some(source, other.unread)];
    source.get(bytes);
    other.unread.put(bytes);
    written.writeBytes(bytes);
    return bytes.length;
  }

  @Override
  public int read(ByteBuffer target) {
    if (unread.position() == 0) {
      return other.closed ? -1 : 0;
    }
    int bytes = some(unread.flip(), target);
    target.put(unread.slice(0, bytes));
    unread.position(bytes).compact();
    return bytes;
  }

  @Override
  public boolean flush() {
    return true;
  }

  @Override
  public long sentBytes() {
    return written.size();
  }

  @Override
  public long arrivedBytes() {
    return other.sentBytes();
  }

  @Override
  public void close() {
    closed = true;
  }

  private int some(ByteBuffer from, ByteBuffer to) {
    return Math.min(random.nextInt(mostBytes + 1), Math.min(from.remaining(), to.remaining()));
  }
}
