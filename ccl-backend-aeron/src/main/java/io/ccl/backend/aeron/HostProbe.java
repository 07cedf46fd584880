package io.ccl.backend.aeron;

import io.ccl.CclException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * A rank's view of its host's shared memory, before it uses any. The ranks exchange these to agree
 * on a term length.
 *
 * <pre>version (1) | flags (1) | term length (4) | free bytes (8) | directory (UTF-8)
 * </pre>
 *
 * @param freesSoon whether its driver still holds the logs of a closed transport
 * @param termBytes the term length that its settings demand, or 0
 */
record HostProbe(
    boolean needsDriver, boolean freesSoon, int termBytes, long freeBytes, String directory) {
  /** The version of everything that the ranks of these backends send each other. */
  static final byte VERSION = 1;

  private static final int FIXED_BYTES = 14;

  byte[] encode() {
    byte[] text = directory.getBytes(StandardCharsets.UTF_8);
    return ByteBuffer.allocate(FIXED_BYTES + text.length)
        .put(VERSION)
        .put((byte) ((needsDriver ? 1 : 0) | (freesSoon ? 2 : 0)))
        .putInt(termBytes)
        .putLong(freeBytes)
        .put(text)
        .array();
  }

  static HostProbe decode(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    if (bytes.length < FIXED_BYTES || in.get() != VERSION) {
      throw new CclException(
          "a rank speaks another version of the Aeron backends' protocol;"
              + " run the same release of ccl on every rank");
    }
    byte flags = in.get();
    return new HostProbe(
        (flags & 1) != 0,
        (flags & 2) != 0,
        in.getInt(),
        in.getLong(),
        StandardCharsets.UTF_8.decode(in).toString().replaceAll("\\p{Cntrl}", "?"));
  }
}
