package io.ccl.backend.aeron;

import io.ccl.spi.Lane;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Ids derived from a group's secret. A subscription accepts one stream id and one session id, so
 * another job's datagram would have to match 64 bits that it cannot know.
 */
final class GroupIds {
  private static final String ALGORITHM = "HmacSHA256";

  private final SecretKeySpec key;
  private final long group;
  private final int firstStream;
  private final int firstSession;

  GroupIds(byte[] secret) {
    this.key = new SecretKeySpec(secret, ALGORITHM);
    ByteBuffer names = ByteBuffer.wrap(tag("ccl aeron ids".getBytes(StandardCharsets.US_ASCII)));
    this.group = names.getLong();
    this.firstStream = names.getInt();
    this.firstSession = names.getInt();
  }

  /** Returns the index of a peer's lane, in an array of all peers and lanes. */
  static int index(Lane lane, int peer) {
    return 2 * peer + (lane == Lane.COLLECTIVE ? 0 : 1);
  }

  long group() {
    return group;
  }

  int stream(int receiver) {
    return firstStream + receiver;
  }

  int session(Lane lane, int sender) {
    return firstSession + index(lane, sender);
  }

  /** Returns whether a session id belongs to this group, which has {@code ranks} ranks. */
  boolean hasSession(int session, int ranks) {
    return Integer.compareUnsigned(session - firstSession, 2 * ranks) < 0;
  }

  byte[] tag(byte[] message) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      return mac.doFinal(message);
    } catch (GeneralSecurityException e) {
      // The JDK wraps anything that its provider's constructor throws, even OutOfMemoryError.
      if (e.getCause() instanceof VirtualMachineError error) {
        throw error;
      }
      throw new IllegalStateException("every JDK has " + ALGORITHM, e);
    }
  }
}
