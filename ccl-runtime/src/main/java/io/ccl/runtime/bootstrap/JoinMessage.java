package io.ccl.runtime.bootstrap;

import io.ccl.internal.CclRuntime;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * The messages of a join, in order. Each rank sends rank 0 a {@link Claim} and gets a {@link
 * Welcome}. When all have arrived, rank 0 sends {@link Listen}, each rank answers {@link
 * Listening}, and rank 0 sends {@link Formed}. A rank opens its own port only after {@link Listen},
 * because only then is it known whether all ranks can use loopback.
 */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
public sealed interface JoinMessage {
  /** Returns the message as bytes. */
  byte[] toBytes();

  static JoinMessage parse(byte[] bytes) throws ProtocolException {
    Decoder in = new Decoder(bytes);
    return in.whole(
        switch (in.tag()) {
          case Claim.TAG ->
              new Claim(
                  in.upTo(CclRuntime.MAX_RANKS),
                  ProcessInfo.read(in),
                  in.bytes(KeyExchange.MAX_PUBLIC_KEY_BYTES));
          case Welcome.TAG -> new Welcome(ProcessInfo.read(in));
          case Listen.TAG ->
              new Listen(
                  in.flag() ? in.address() : null,
                  in.raw(Hmac.BYTES),
                  in.bytes(KeyExchange.MAX_PUBLIC_KEY_BYTES));
          case Listening.TAG -> new Listening(in.socketAddress());
          case Formed.TAG -> new Formed(Roster.read(in));
          case Stop.TAG -> new Stop(FailureCause.read(in));
          default -> throw new ProtocolException("a message is of an unknown kind");
        });
  }

  /** A rank asks to join. The public key is empty if the ranks already share a secret. */
  record Claim(int size, ProcessInfo process, byte[] publicKey) implements JoinMessage {
    static final int TAG = 1;

    @Override
    public byte[] toBytes() {
      return process.write(new Encoder().tag(TAG).int32(size)).bytes(publicKey).toBytes();
    }
  }

  /** Rank 0 admits the rank. */
  record Welcome(ProcessInfo process) implements JoinMessage {
    static final int TAG = 2;

    @Override
    public byte[] toBytes() {
      return process.write(new Encoder().tag(TAG)).toBytes();
    }
  }

  /**
   * All ranks have arrived, and each must now open its port.
   *
   * @param address where to listen, or null for the rank's own end of this connection
   * @param seed what the job's key is derived from; masked if there is a public key
   */
  record Listen(@Nullable InetAddress address, byte[] seed, byte[] publicKey)
      implements JoinMessage {
    static final int TAG = 3;

    @Override
    public byte[] toBytes() {
      Encoder out = new Encoder().tag(TAG).flag(address != null);
      if (address != null) {
        out.address(address);
      }
      return out.raw(seed).bytes(publicKey).toBytes();
    }
  }

  /** A rank is listening at this address. */
  record Listening(InetSocketAddress address) implements JoinMessage {
    static final int TAG = 4;

    @Override
    public byte[] toBytes() {
      return new Encoder().tag(TAG).socketAddress(address).toBytes();
    }
  }

  /** All ranks are listening, and the join is complete. */
  record Formed(Roster roster) implements JoinMessage {
    static final int TAG = 5;

    @Override
    public byte[] toBytes() {
      return roster.write(new Encoder().tag(TAG)).toBytes();
    }
  }

  /** The join has failed. A rank sends this to rank 0, and rank 0 to all ranks. */
  record Stop(FailureCause cause) implements JoinMessage {
    static final int TAG = 6;

    @Override
    public byte[] toBytes() {
      return cause.write(new Encoder().tag(TAG)).toBytes();
    }
  }
}
