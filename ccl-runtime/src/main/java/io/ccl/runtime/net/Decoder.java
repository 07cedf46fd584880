package io.ccl.runtime.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.internal.CclRuntime;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** Reads what an {@link Encoder} built. It never allocates more than the message holds. */
public final class Decoder {
  /** Reads one element of a list. */
  public interface ElementReader<V> {
    V read() throws ProtocolException;
  }

  private final ByteBuffer in;

  public Decoder(byte[] message) {
    this.in = ByteBuffer.wrap(message);
  }

  /**
   * Returns text as other ranks get it: cut to the limit, and with its control characters replaced
   * so that it cannot forge a line of a log.
   */
  public static String printable(String text) {
    char[] chars = text.substring(0, Math.min(text.length(), Encoder.MAX_TEXT_CHARS)).toCharArray();
    for (int i = 0; i < chars.length; i++) {
      if (Character.isISOControl(chars[i])) {
        chars[i] = Character.isWhitespace(chars[i]) ? ' ' : '?';
      }
    }
    return new String(chars);
  }

  public int tag() throws ProtocolException {
    return need(1).get() & 0xff;
  }

  public boolean flag() throws ProtocolException {
    return tag() != 0;
  }

  public <E> E oneOf(E[] values) throws ProtocolException {
    return values[within(tag(), values.length - 1)];
  }

  public int int32() throws ProtocolException {
    return need(4).getInt();
  }

  public long int64() throws ProtocolException {
    return need(8).getLong();
  }

  /** Reads a number from 0 to {@code most}. */
  public int upTo(int most) throws ProtocolException {
    return within(int32(), most);
  }

  public int rank() throws ProtocolException {
    return upTo(CclRuntime.MAX_RANKS - 1);
  }

  public int jobRank() throws ProtocolException {
    return upTo(Roster.MAX_JOB_RANKS - 1);
  }

  public BitSet jobRanks() throws ProtocolException {
    return BitSet.valueOf(bytes(Roster.MAX_JOB_RANKS / Byte.SIZE));
  }

  public InetAddress address() throws ProtocolException {
    try {
      return InetAddress.getByAddress(bytes(16));
    } catch (UnknownHostException e) {
      throw new ProtocolException("an address has a wrong length");
    }
  }

  public InetSocketAddress socketAddress() throws ProtocolException {
    return new InetSocketAddress(address(), upTo(0xffff));
  }

  public byte[] raw(int length) throws ProtocolException {
    need(length);
    byte[] value = new byte[length];
    in.get(value);
    return value;
  }

  public byte[] bytes(int mostBytes) throws ProtocolException {
    return raw(upTo(mostBytes));
  }

  public String text() throws ProtocolException {
    return printable(new String(bytes(3 * Encoder.MAX_TEXT_CHARS), UTF_8));
  }

  public BitSet ranks() throws ProtocolException {
    return BitSet.valueOf(bytes(CclRuntime.MAX_RANKS / Byte.SIZE));
  }

  public <V> List<V> list(int mostElements, ElementReader<V> reader) throws ProtocolException {
    List<V> elements = new ArrayList<>();
    for (int left = upTo(mostElements); left > 0; left--) {
      elements.add(reader.read());
    }
    return elements;
  }

  /** Returns its argument, after checking that the message has been read to its end. */
  public <V> V whole(V value) throws ProtocolException {
    if (in.hasRemaining()) {
      throw new ProtocolException("a message goes on past its end");
    }
    return value;
  }

  private ByteBuffer need(int bytes) throws ProtocolException {
    if (in.remaining() < bytes) {
      throw new ProtocolException("a message ends too soon");
    }
    return in;
  }

  private static int within(int value, int most) throws ProtocolException {
    if (value < 0 || value > most) {
      throw new ProtocolException("a message has " + value + " where 0 to " + most + " belongs");
    }
    return value;
  }
}
