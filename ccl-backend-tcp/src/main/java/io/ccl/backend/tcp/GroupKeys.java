package io.ccl.backend.tcp;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.UUID;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Makes and checks HMAC tags, which prove knowledge of a group's secret. */
final class GroupKeys {
  static final int TAG_BYTES = 32;
  private static final String ALGORITHM = "HmacSHA256";

  private final SecretKeySpec key;

  GroupKeys(byte[] secret) {
    this.key = new SecretKeySpec(secret, ALGORITHM);
  }

  /** Returns an id for the group that is safe to send unencrypted. */
  UUID groupId() {
    ByteBuffer tag = ByteBuffer.wrap(tag("group"));
    return new UUID(tag.getLong(), tag.getLong());
  }

  /**
   * Returns a tag that is valid for one purpose only. The parts are concatenated, so all but the
   * last must have a fixed size.
   */
  byte[] tag(String purpose, byte[]... parts) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      mac.update(("ccl tcp " + purpose + "\n").getBytes(StandardCharsets.US_ASCII));
      for (byte[] part : parts) {
        mac.update(part);
      }
      return mac.doFinal();
    } catch (GeneralSecurityException e) {
      // The JDK wraps anything that its provider's constructor throws, even OutOfMemoryError.
      if (e.getCause() instanceof VirtualMachineError error) {
        throw error;
      }
      throw new IllegalStateException("every JDK has " + ALGORITHM, e);
    }
  }

  boolean verify(byte[] tag, String purpose, byte[]... parts) {
    return MessageDigest.isEqual(tag, tag(purpose, parts));
  }
}
