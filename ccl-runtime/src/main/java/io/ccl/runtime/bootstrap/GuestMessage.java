package io.ccl.runtime.bootstrap;

import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.Hmac;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The messages between a rank of a running job and a <em>guest</em>: a process that knows the job's
 * token, and is no member.
 *
 * <p>A newcomer sends {@link Apply} to any rank, which answers {@link Refuse} or {@link Listen}.
 * The newcomer opens its port and sends {@link Listening}. It gets {@link Admit} once the job has
 * agreed on it. It repeats these steps while it waits, with the same id, and every few seconds at
 * another rank. Every rank knows of an admission, so any can tell it.
 *
 * <p>{@code ccl status} sends {@link Query} and gets a {@link Report}.
 */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
public sealed interface GuestMessage {
  int MAX_TERMS = 64;

  byte[] toBytes();

  static GuestMessage parse(byte[] bytes) throws ProtocolException {
    Decoder in = new Decoder(bytes);
    return in.whole(
        switch (in.tag()) {
          case Apply.TAG ->
              new Apply(
                  ProcessInfo.read(in),
                  in.int64(),
                  in.list(MAX_TERMS, () -> new Term(in.text(), in.text())));
          case Refuse.TAG -> new Refuse(in.text());
          case Listen.TAG -> new Listen(in.flag() ? in.address() : null);
          case Listening.TAG -> new Listening(in.socketAddress());
          case Admit.TAG -> new Admit(Admission.read(in), in.raw(Hmac.BYTES), in.raw(Hmac.BYTES));
          case Query.TAG -> new Query(ProcessInfo.read(in), in.flag());
          case Report.TAG -> new Report(RankReport.read(in));
          default -> throw new ProtocolException("a message is of an unknown kind");
        });
  }

  /** A setting that must be equal on all ranks, under the name that an error gives it. */
  record Term(String name, String value) {}

  /**
   * A process asks to join. This message, {@link Query} and {@link Refuse} keep their layouts in
   * later releases, so that a guest of another release is refused by name.
   */
  record Apply(ProcessInfo process, long id, List<Term> terms) implements GuestMessage {
    static final int TAG = 32;

    @Override
    public byte[] toBytes() {
      Encoder out = process.write(new Encoder().tag(TAG)).int64(id);
      return out.list(terms, term -> out.text(term.name).text(term.value)).toBytes();
    }
  }

  record Refuse(String reason) implements GuestMessage {
    static final int TAG = 33;

    @Override
    public byte[] toBytes() {
      return new Encoder().tag(TAG).text(reason).toBytes();
    }
  }

  /** The newcomer must open its port at this address, or if null at its end of this connection. */
  record Listen(@Nullable InetAddress address) implements GuestMessage {
    static final int TAG = 34;

    @Override
    public byte[] toBytes() {
      Encoder out = new Encoder().tag(TAG).flag(address != null);
      return (address == null ? out : out.address(address)).toBytes();
    }
  }

  record Listening(InetSocketAddress address) implements GuestMessage {
    static final int TAG = 35;

    @Override
    public byte[] toBytes() {
      return new Encoder().tag(TAG).socketAddress(address).toBytes();
    }
  }

  /** The job's key is masked with bytes that only one who knows the token can derive. */
  record Admit(Admission admission, byte[] nonce, byte[] maskedKey) implements GuestMessage {
    static final int TAG = 36;

    public static Admit of(Admission admission, byte[] jobKey, byte[] tokenKey) {
      byte[] nonce = Hmac.random();
      return new Admit(admission, nonce, mask(jobKey, tokenKey, nonce));
    }

    public byte[] jobKey(byte[] tokenKey) {
      return mask(maskedKey, tokenKey, nonce);
    }

    private static byte[] mask(byte[] key, byte[] tokenKey, byte[] nonce) {
      return Hmac.xor(key, Hmac.derive(tokenKey, "admission", nonce));
    }

    @Override
    public byte[] toBytes() {
      return admission.write(new Encoder().tag(TAG)).raw(nonce).raw(maskedKey).toBytes();
    }
  }

  /** A process asks what the rank is doing, and perhaps also who the job's members are. */
  record Query(ProcessInfo process, boolean withMembers) implements GuestMessage {
    static final int TAG = 37;

    @Override
    public byte[] toBytes() {
      return process.write(new Encoder().tag(TAG)).flag(withMembers).toBytes();
    }
  }

  record Report(RankReport report) implements GuestMessage {
    static final int TAG = 38;

    @Override
    public byte[] toBytes() {
      return report.write(new Encoder().tag(TAG)).toBytes();
    }
  }
}
