package io.ccl.backend.tcp;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import javax.security.auth.x500.X500Principal;

/**
 * Builds a minimal self-signed X.509 certificate for an Ed25519 key. The JDK has no public API for
 * that.
 */
final class SelfSigned {
  static final String ALGORITHM = "Ed25519";

  private static final int INTEGER = 0x02;
  private static final int BIT_STRING = 0x03;
  private static final int OBJECT_ID = 0x06;
  private static final int UTC_TIME = 0x17;
  private static final int GENERALIZED_TIME = 0x18;
  private static final int SEQUENCE = 0x30;

  private SelfSigned() {}

  /** Returns a certificate that never expires, so that the ranks' clocks need not agree. */
  static X509Certificate certificate(KeyPair pair, X500Principal name)
      throws GeneralSecurityException {
    byte[] ed25519 = der(SEQUENCE, der(OBJECT_ID, new byte[] {0x2b, 0x65, 0x70})); // 1.3.101.112
    byte[] validity =
        der(
            SEQUENCE,
            der(UTC_TIME, "700101000000Z".getBytes(StandardCharsets.US_ASCII)),
            der(GENERALIZED_TIME, "99991231235959Z".getBytes(StandardCharsets.US_ASCII)));
    byte[] body =
        der(
            SEQUENCE,
            der(INTEGER, new byte[] {1}),
            ed25519,
            name.getEncoded(),
            validity,
            name.getEncoded(),
            pair.getPublic().getEncoded());
    Signature signer = Signature.getInstance(ALGORITHM);
    signer.initSign(pair.getPrivate());
    signer.update(body);
    byte[] encoded = der(SEQUENCE, body, ed25519, der(BIT_STRING, new byte[1], signer.sign()));
    return (X509Certificate)
        CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(encoded));
  }

  /** Encodes a value of under 64 KiB in ASN.1 DER. */
  private static byte[] der(int type, byte[]... parts) {
    int length = 0;
    for (byte[] part : parts) {
      length += part.length;
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(type);
    if (length > 0xff) {
      out.write(0x82);
      out.write(length >> 8);
    } else if (length > 0x7f) {
      out.write(0x81);
    }
    out.write(length);
    for (byte[] part : parts) {
      out.writeBytes(part);
    }
    return out.toByteArray();
  }
}
