package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.runtime.net.Hmac;
import java.net.ProtocolException;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.X509EncodedKeySpec;
import javax.crypto.KeyAgreement;

/** An X25519 key exchange, which gives a job with no token a key that no eavesdropper learns. */
final class KeyExchange {
  static final int MAX_PUBLIC_KEY_BYTES = 128;
  private static final String ALGORITHM = "X25519";

  private final KeyPair pair;

  KeyExchange() {
    try {
      pair = KeyPairGenerator.getInstance(ALGORITHM).generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new CclException("this JDK has no X25519, which a job needs without CCL_TOKEN", e);
    }
  }

  byte[] publicKey() {
    return pair.getPublic().getEncoded();
  }

  /** Encrypts a key for the owner of the other public key, or decrypts one that it sent. */
  byte[] mask(byte[] key, byte[] otherPublicKey) throws ProtocolException {
    try {
      KeyAgreement agreement = KeyAgreement.getInstance(ALGORITHM);
      agreement.init(pair.getPrivate());
      agreement.doPhase(
          KeyFactory.getInstance(ALGORITHM).generatePublic(new X509EncodedKeySpec(otherPublicKey)),
          true);
      return Hmac.xor(key, Hmac.derive(agreement.generateSecret(), "mask", new byte[0]));
    } catch (GeneralSecurityException e) {
      throw new ProtocolException("a public key is not valid");
    }
  }
}
