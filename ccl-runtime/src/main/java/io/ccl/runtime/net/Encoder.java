package io.ccl.runtime.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.BitSet;
import java.util.Collection;
import java.util.function.Consumer;

/** Builds a message: big-endian numbers, and byte strings that follow their length. */
public final class Encoder {
  /** Longer text is cut, which is safe because only people read it. */
  static final int MAX_TEXT_CHARS = 8192;

  private final ByteArrayOutputStream out = new ByteArrayOutputStream(64);

  public Encoder tag(int value) {
    out.write(value);
    return this;
  }

  public Encoder flag(boolean value) {
    return tag(value ? 1 : 0);
  }

  public Encoder int32(int value) {
    return tag(value >> 24).tag(value >> 16).tag(value >> 8).tag(value);
  }

  public Encoder int64(long value) {
    return int32((int) (value >> 32)).int32((int) value);
  }

  /** Adds bytes whose length the reader knows. */
  public Encoder raw(byte[] value) {
    out.writeBytes(value);
    return this;
  }

  public Encoder bytes(byte[] value) {
    return int32(value.length).raw(value);
  }

  public Encoder text(String value) {
    return bytes(value.substring(0, Math.min(value.length(), MAX_TEXT_CHARS)).getBytes(UTF_8));
  }

  public Encoder ranks(BitSet value) {
    return bytes(value.toByteArray());
  }

  public Encoder address(InetAddress value) {
    return bytes(value.getAddress());
  }

  public Encoder socketAddress(InetSocketAddress value) {
    return address(value.getAddress()).int32(value.getPort());
  }

  /** Adds the number of elements, and lets {@code writer} add each. */
  public <V> Encoder list(Collection<V> elements, Consumer<V> writer) {
    int32(elements.size());
    elements.forEach(writer);
    return this;
  }

  public byte[] toBytes() {
    return out.toByteArray();
  }
}
