package io.ccl.runtime.bootstrap;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A loopback port at which rank 0 shows that it is waiting for ranks. It reads nothing, and sends
 * the job's name and a message to any process that connects, so the message must hold no secret.
 */
final class LivenessPort implements AutoCloseable {
  private static final int MAX_BYTES = 8 * 1024;
  private static final int ANSWERS_PER_POLL = 64;
  private static final int TIMEOUT_MILLIS = 500;

  private final String job;
  private @Nullable ServerSocketChannel listener;

  LivenessPort(String job) {
    this.job = job;
  }

  /** Sends the message on each pending connection. Errors are ignored. */
  void answer(byte[] message) {
    listener = listener == null ? listen() : listener;
    for (int i = 0; i < ANSWERS_PER_POLL && listener != null; i++) {
      try (SocketChannel caller = listener.accept()) {
        if (caller == null) {
          return;
        }
        caller.configureBlocking(false);
        caller.write(ByteBuffer.wrap(new Encoder().text(job).bytes(message).toBytes()));
      } catch (IOException gone) {
        // The other rank connects again if it still needs an answer.
      }
    }
  }

  /** Returns the message of this job's rank 0, if it answers. */
  Optional<byte[]> ask() {
    for (int port : JobPorts.of(job)) {
      try (Socket socket = new Socket(Proxy.NO_PROXY)) {
        socket.connect(new InetSocketAddress(Addresses.loopback(), port), TIMEOUT_MILLIS);
        Decoder in = new Decoder(readAll(socket));
        if (in.text().equals(job)) {
          return Optional.of(in.whole(in.bytes(MAX_BYTES)));
        }
      } catch (IOException notRankZero) {
        // The port is closed, or belongs to another program.
      }
    }
    return Optional.empty();
  }

  @Override
  public void close() {
    ControlReactor.closeQuietly(listener);
    listener = null;
  }

  private @Nullable ServerSocketChannel listen() {
    for (int port : JobPorts.of(job)) {
      ServerSocketChannel channel = null;
      try {
        channel = ControlReactor.bind(Addresses.loopback(), port);
        channel.configureBlocking(false);
        return channel;
      } catch (IOException taken) {
        ControlReactor.closeQuietly(channel);
      }
    }
    return null;
  }

  private static byte[] readAll(Socket socket) throws IOException {
    long deadline = System.nanoTime() + MILLISECONDS.toNanos(TIMEOUT_MILLIS);
    byte[] bytes = new byte[MAX_BYTES];
    int length = 0;
    while (length < bytes.length) {
      long left = NANOSECONDS.toMillis(deadline - System.nanoTime());
      if (left <= 0) {
        throw new SocketTimeoutException();
      }
      socket.setSoTimeout((int) left);
      int count = socket.getInputStream().read(bytes, length, bytes.length - length);
      if (count < 0) {
        break;
      }
      length += count;
    }
    return Arrays.copyOf(bytes, length);
  }
}
