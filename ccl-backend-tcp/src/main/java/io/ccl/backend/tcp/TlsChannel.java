package io.ccl.backend.tcp;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/**
 * TLS 1.3 over another channel. Both ends must present a certificate.
 *
 * <p>Each end's first record is the proof of a {@link ChannelBinding}. That stops a man in the
 * middle who holds some other trusted certificate, so host names need not be checked.
 */
final class TlsChannel implements TcpChannel {
  private static final int RECORDS_PER_BUFFER = 10;
  private static final int MOST_RECORD_BYTES = 1 << 14;
  private static final String FASTEST_SUITE = "TLS_AES_128_GCM_SHA256";

  private final TcpChannel socket;
  private final SSLEngine engine;
  private final GroupKeys keys;
  private final int recordBytes;
  private final ByteBuffer nothing = ByteBuffer.allocate(0);

  // Heap buffers, on which the JDK's ciphers work without a copy. Both hold their data between
  // position and limit.
  private final ByteBuffer incoming;
  private final ByteBuffer outgoing;

  /**
   * One record's plain text. A copy through it is cheaper than the cipher's own for native memory.
   */
  private final ByteBuffer plain = ByteBuffer.allocate(READ_ROOM);

  private @Nullable ChannelBinding binding;
  private boolean peerVerified;
  private boolean ended;

  TlsChannel(TcpChannel socket, SSLContext context, GroupKeys keys, boolean client)
      throws SSLException {
    this.socket = socket;
    this.keys = keys;
    this.engine = context.createSSLEngine();
    engine.setUseClientMode(client);
    engine.setNeedClientAuth(true);
    engine.setEnabledProtocols(new String[] {"TLSv1.3"});
    engine.setEnabledCipherSuites(
        Arrays.stream(engine.getEnabledCipherSuites())
            .sorted(Comparator.comparing(suite -> !suite.equals(FASTEST_SUITE)))
            .toArray(String[]::new));
    this.recordBytes = engine.getSession().getPacketBufferSize();
    this.incoming = ByteBuffer.allocate(RECORDS_PER_BUFFER * recordBytes).limit(0);
    this.outgoing = ByteBuffer.allocate(RECORDS_PER_BUFFER * recordBytes).limit(0);
    engine.beginHandshake();
  }

  /** Advances the handshake, and returns true once both ends are verified. */
  boolean handshake() throws IOException {
    plain.clear();
    try {
      while (!peerVerified) {
        serveEngine();
        if (binding == null && engine.getHandshakeStatus() == HandshakeStatus.NOT_HANDSHAKING) {
          binding = ChannelBinding.of(engine.getSession(), keys, engine.getUseClientMode());
          wrap(ByteBuffer.wrap(binding.proof()));
        }
        if (!flush() || (!unwrap(plain) && !fetch())) {
          if (ended) {
            throw new EOFException("the connection was closed during the TLS handshake");
          }
          return false;
        }
        if (plain.position() > 0) {
          verify(Arrays.copyOf(plain.array(), plain.position()));
        }
      }
      return flush();
    } catch (SSLException e) {
      sendAlert(e);
      throw new SSLHandshakeException("the TLS handshake failed: " + Sockets.describe(e), e);
    }
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    if (!flush()) {
      return 0;
    }
    int before = source.remaining();
    // Leave room for the engine's own records, such as key updates: it will not read on until it
    // has written them.
    while (source.hasRemaining() && outgoing.capacity() - outgoing.limit() >= 3 * recordBytes) {
      int length = Math.min(source.remaining(), MOST_RECORD_BYTES);
      wrap(plain.clear().put(0, source, source.position(), length).limit(length));
      source.position(source.position() + plain.position());
    }
    flush();
    return before - source.remaining();
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    int before = target.position();
    unwrapAll(target);
    if (target.position() == before && fetch()) {
      unwrapAll(target);
    }
    int read = target.position() - before;
    return read == 0 && ended ? -1 : read;
  }

  @Override
  public boolean flush() throws IOException {
    if (outgoing.hasRemaining()) {
      socket.write(outgoing);
      if (outgoing.hasRemaining()) {
        return false;
      }
      outgoing.limit(0);
    }
    return true;
  }

  @Override
  public long sentBytes() {
    return socket.sentBytes();
  }

  @Override
  public long arrivedBytes() throws IOException {
    return socket.arrivedBytes();
  }

  @Override
  public void close() {
    // No close_notify is needed: frames carry their length, and the runtime knows whether more were
    // expected.
    socket.close();
  }

  private void verify(byte[] proof) throws SSLException {
    if (binding == null || !binding.accepts(proof)) {
      throw new SSLException("the other end of the session does not know the job's secret");
    }
    peerVerified = true;
  }

  /** Runs the engine's tasks and queues its own records: the handshake, and later key updates. */
  private void serveEngine() throws SSLException {
    while (true) {
      HandshakeStatus status = engine.getHandshakeStatus();
      if (status == HandshakeStatus.NEED_TASK) {
        engine.getDelegatedTask().run();
      } else if (status == HandshakeStatus.NEED_WRAP) {
        wrap(nothing);
      } else {
        return;
      }
    }
  }

  /** Tells the other end why the handshake failed, if it still listens. */
  private void sendAlert(SSLException failure) {
    try {
      append(nothing);
      flush();
    } catch (IOException e) {
      failure.addSuppressed(e);
    }
  }

  private void wrap(ByteBuffer source) throws SSLException {
    Status status = append(source);
    if (status != Status.OK) {
      throw new SSLException("cannot make a TLS record: " + status);
    }
  }

  private Status append(ByteBuffer source) throws SSLException {
    int unsent = outgoing.position();
    outgoing.position(outgoing.limit()).limit(outgoing.capacity());
    try {
      return engine.wrap(source, outgoing).getStatus();
    } finally {
      outgoing.limit(outgoing.position()).position(unsent);
    }
  }

  private void unwrapAll(ByteBuffer target) throws SSLException {
    while (target.remaining() >= READ_ROOM && unwrap(plain.clear())) {
      target.put(plain.flip());
      serveEngine();
    }
  }

  /** Decrypts one record, and returns false if no whole record has arrived. */
  private boolean unwrap(ByteBuffer target) throws SSLException {
    if (!incoming.hasRemaining()) {
      return false;
    }
    SSLEngineResult result = engine.unwrap(incoming, target);
    return switch (result.getStatus()) {
      case OK -> true;
      case BUFFER_UNDERFLOW -> false;
      case BUFFER_OVERFLOW -> throw new SSLException("a TLS record is too long");
      case CLOSED -> {
        ended = true;
        yield false;
      }
    };
  }

  /** Reads from the socket, and returns whether anything came. */
  private boolean fetch() throws IOException {
    if (ended) {
      return false;
    }
    if (incoming.position() > 0) {
      incoming.compact().flip();
    }
    incoming.position(incoming.limit()).limit(incoming.capacity());
    try {
      int read = socket.read(incoming);
      ended = read < 0;
      return read > 0;
    } finally {
      incoming.flip();
    }
  }
}
