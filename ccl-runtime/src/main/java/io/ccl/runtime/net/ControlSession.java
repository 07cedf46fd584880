package io.ccl.runtime.net;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The wire protocol of one control connection, without I/O: mutual authentication, then frames.
 *
 * <pre>
 * client  "ccl>" version:4 rank:4 nonce:32
 * server  "ccl&lt;" version:4 rank:4 nonce:32
 * client  proof:32      first, so that a client without the key gets nothing to guess it from
 * server  proof:32      zeros if the client's was wrong
 * either  length:4 payload mac:32 ...
 * </pre>
 *
 * Proofs and the two frame keys are derived from both greetings. A MAC covers the frame's number. A
 * client that is no member of the job gives {@link #GUEST} as its rank, and proves another key.
 */
public final class ControlSession {
  /**
   * The version of this handshake and of the first messages of a join. Those compare the ranks'
   * builds, so nothing that comes later needs a version.
   */
  public static final int VERSION = 1;

  /** The rank of a process that applies to join a running job, or asks for its status. */
  public static final int GUEST = Integer.MAX_VALUE;

  public static final int MAX_FRAME_BYTES = 16 << 20;

  private static final int CLIENT_MAGIC = 0x63636c3e;
  private static final int SERVER_MAGIC = 0x63636c3c;
  private static final int PREFIX_BYTES = 8;
  private static final int GREETING_BYTES = PREFIX_BYTES + Integer.BYTES + Hmac.BYTES;

  /** The other end speaks this protocol, but does not belong to this job. */
  public static final class Mismatch extends ProtocolException {
    private static final long serialVersionUID = 1;

    Mismatch(String message) {
      super(message);
    }
  }

  private enum Expecting {
    PREFIX,
    GREETING,
    PROOF,
    LENGTH,
    PAYLOAD
  }

  private final boolean client;
  private final byte[] greeting;
  private final Consumer<byte[]> output;
  private byte[] key;
  private byte @Nullable [] guestKey;
  private Expecting expecting = Expecting.PREFIX;
  private int expectedBytes = PREFIX_BYTES;
  private byte[] prefix = {};
  private byte[] sendKey = {};
  private byte[] receiveKey = {};
  private long sent;
  private long received;
  private int peer = -1;

  /** Starts a session, whose bytes for the other end go to {@code output}. */
  public ControlSession(
      boolean client, int rank, byte[] key, byte[] nonce, Consumer<byte[]> output) {
    this.client = client;
    this.key = key;
    this.output = output;
    int magic = client ? CLIENT_MAGIC : SERVER_MAGIC;
    this.greeting = new Encoder().int32(magic).int32(VERSION).int32(rank).raw(nonce).toBytes();
    if (client) {
      output.accept(greeting);
    }
  }

  /** Returns the key of guests, given the key that {@link Hmac#ofToken} made of the job's token. */
  public static byte[] guestKey(byte[] tokenKey) {
    return Hmac.derive(tokenKey, "guest", new byte[0]);
  }

  /** Makes a server accept guests that know this key. */
  public void acceptGuests(byte[] keyOfGuests) {
    guestKey = keyOfGuests;
  }

  /** Returns whether the other end has proved that it knows the key. */
  public boolean isOpen() {
    return expecting == Expecting.LENGTH || expecting == Expecting.PAYLOAD;
  }

  /** Returns the rank that the other end gave, which counts only once the session is open. */
  public int peer() {
    return peer;
  }

  /** Returns how many bytes {@link #accept} takes next. */
  public int expectedBytes() {
    return expectedBytes;
  }

  /** Takes the next bytes from the other end, and returns a payload if they complete one. */
  public byte @Nullable [] accept(byte[] bytes) throws ProtocolException {
    switch (expecting) {
      case PREFIX -> acceptPrefix(bytes);
      case GREETING -> acceptGreeting(bytes);
      case PROOF -> acceptProof(bytes);
      case LENGTH ->
          expect(Expecting.PAYLOAD, new Decoder(bytes).upTo(MAX_FRAME_BYTES) + Hmac.BYTES);
      case PAYLOAD -> {
        return acceptPayload(bytes);
      }
    }
    return null;
  }

  /** Sends a frame of an open session. The payload is not copied. */
  public void send(byte[] payload) {
    if (payload.length > MAX_FRAME_BYTES) {
      throw new IllegalArgumentException("a control message of " + payload.length + " bytes");
    }
    output.accept(new Encoder().int32(payload.length).toBytes());
    output.accept(payload);
    output.accept(mac(sendKey, sent++, payload));
  }

  private void acceptPrefix(byte[] bytes) throws ProtocolException {
    ByteBuffer fields = ByteBuffer.wrap(bytes);
    if (fields.getInt() != (client ? SERVER_MAGIC : CLIENT_MAGIC)) {
      throw new ProtocolException("it does not speak ccl's protocol");
    }
    if (!client) {
      output.accept(greeting);
    }
    int version = fields.getInt();
    if (version != VERSION) {
      throw new Mismatch(
          "it speaks version "
              + version
              + " of ccl's protocol, and this rank version "
              + VERSION
              + "; use one release of ccl on all ranks");
    }
    prefix = bytes;
    expect(Expecting.GREETING, GREETING_BYTES - PREFIX_BYTES);
  }

  private void acceptGreeting(byte[] rest) throws ProtocolException {
    if (new Decoder(rest).int32() != GUEST) {
      peer = new Decoder(rest).jobRank();
    } else if (guestKey != null) {
      peer = GUEST;
      key = guestKey;
    } else {
      throw new ProtocolException("it asks for a running job");
    }
    byte[] theirs = new Encoder().raw(prefix).raw(rest).toBytes();
    key = client ? Hmac.hmac(key, greeting, theirs) : Hmac.hmac(key, theirs, greeting);
    sendKey = derive("frames", client);
    receiveKey = derive("frames", !client);
    if (client) {
      output.accept(derive("proof", true));
    }
    expect(Expecting.PROOF, Hmac.BYTES);
  }

  private void acceptProof(byte[] proof) throws ProtocolException {
    boolean right = MessageDigest.isEqual(proof, derive("proof", !client));
    if (!client) {
      output.accept(right ? derive("proof", false) : new byte[Hmac.BYTES]);
    }
    if (!right) {
      throw new Mismatch(
          "it has another token; give all ranks the same CCL_TOKEN, and each job its own"
              + " rendezvous");
    }
    expect(Expecting.LENGTH, Integer.BYTES);
  }

  private byte[] acceptPayload(byte[] bytes) throws ProtocolException {
    byte[] payload = Arrays.copyOf(bytes, bytes.length - Hmac.BYTES);
    byte[] mac = Arrays.copyOfRange(bytes, payload.length, bytes.length);
    if (!MessageDigest.isEqual(mac, mac(receiveKey, received++, payload))) {
      throw new ProtocolException("a message was altered on its way");
    }
    expect(Expecting.LENGTH, Integer.BYTES);
    return payload;
  }

  private byte[] derive(String purpose, boolean ofClient) {
    return Hmac.derive(key, purpose, new Encoder().flag(ofClient).toBytes());
  }

  private void expect(Expecting next, int bytes) {
    expecting = next;
    expectedBytes = bytes;
  }

  private static byte[] mac(byte[] key, long number, byte[] payload) {
    return Hmac.hmac(key, new Encoder().int64(number).toBytes(), payload);
  }
}
