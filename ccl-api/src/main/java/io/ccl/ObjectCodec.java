package io.ccl;

import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.function.Function;

/**
 * Turns values into bytes and back, for {@link Communicator#objects}. All ranks use codecs that
 * read each other's bytes. A codec runs on the thread that makes the call, and must not call the
 * communicator.
 *
 * @param <T> the type of the values, which are never null
 */
public interface ObjectCodec<T> {
  /** Returns a codec made of two functions. */
  static <T> ObjectCodec<T> of(Function<T, byte[]> toBytes, Function<byte[], T> fromBytes) {
    Objects.requireNonNull(toBytes, "toBytes");
    Objects.requireNonNull(fromBytes, "fromBytes");
    return new ObjectCodec<>() {
      @Override
      public byte[] encode(T value) {
        return toBytes.apply(value);
      }

      @Override
      public T decode(byte[] bytes) {
        return fromBytes.apply(bytes);
      }
    };
  }

  /** Returns a codec of strings as UTF-8. An unpaired surrogate arrives as {@code ?}. */
  static ObjectCodec<String> strings() {
    return of(
        text -> text.getBytes(StandardCharsets.UTF_8),
        bytes -> new String(bytes, StandardCharsets.UTF_8));
  }

  /** Returns a codec of byte arrays as they are. */
  static ObjectCodec<byte[]> bytes() {
    return of(bytes -> bytes, bytes -> bytes);
  }

  /** Returns a value's bytes. ccl does not change the array, and drops it when the call ends. */
  byte[] encode(T value);

  /** Returns the value that was encoded as these bytes. It may keep or change the array. */
  T decode(byte[] bytes);
}
