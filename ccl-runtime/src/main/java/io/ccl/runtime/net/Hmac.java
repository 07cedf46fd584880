package io.ccl.runtime.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;

/**
 * HMAC-SHA256 (RFC 2104) and what is derived with it. {@code javax.crypto.Mac} gives the same
 * bytes, but first loads four more security providers, which every rank would pay for at start.
 */
public final class Hmac {
  /** The length of a key, a nonce and a MAC. */
  public static final int BYTES = 32;

  private static final int BLOCK_BYTES = 64;

  private Hmac() {}

  public static byte[] random() {
    byte[] bytes = new byte[BYTES];
    new SecureRandom().nextBytes(bytes);
    return bytes;
  }

  /** Returns a key for one purpose, which tells nothing about the keys for others. */
  public static byte[] derive(byte[] key, String purpose, byte[] context) {
    return hmac(key, new Encoder().text(purpose).toBytes(), context);
  }

  public static byte[] ofToken(String token) {
    return derive(token.getBytes(UTF_8), "ccl token", new byte[0]);
  }

  /** Returns the exclusive or of two keys, which masks or unmasks the first. */
  public static byte[] xor(byte[] key, byte[] mask) {
    byte[] masked = mask.clone();
    for (int i = 0; i < masked.length; i++) {
      masked[i] ^= key[i];
    }
    return masked;
  }

  /** Returns the MAC of the parts laid end to end. */
  public static byte[] hmac(byte[] key, byte[]... parts) {
    MessageDigest digest = sha256();
    byte[] shortKey = key.length > BLOCK_BYTES ? digest.digest(key) : key;
    digest.update(padded(shortKey, 0x36));
    for (byte[] part : parts) {
      digest.update(part);
    }
    byte[] inner = digest.digest();
    digest.update(padded(shortKey, 0x5c));
    return digest.digest(inner);
  }

  private static byte[] padded(byte[] key, int pad) {
    byte[] block = new byte[BLOCK_BYTES];
    for (int i = 0; i < block.length; i++) {
      block[i] = (byte) ((i < key.length ? key[i] : 0) ^ pad);
    }
    return block;
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      // The JDK wraps whatever its provider's constructor throws.
      if (e.getCause() instanceof VirtualMachineError error) {
        throw error;
      }
      throw new IllegalStateException("every JDK has SHA-256", e);
    }
  }
}
