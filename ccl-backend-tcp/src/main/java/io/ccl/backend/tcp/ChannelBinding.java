package io.ccl.backend.tcp;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.cert.Certificate;
import java.security.cert.CertificateEncodingException;
import java.util.Arrays;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * One end's proof that it knows the group's secret, bound to a TLS session so that a man in the
 * middle cannot pass it on. Sizes are in bytes.
 *
 * <pre>
 * whether this end can export keying material (1)
 * tag of that byte and of both ends' certificates (32)
 * tag of keying material exported from the session, or zeros (32)
 * </pre>
 *
 * <p>The first tag stops a man in the middle who has another trusted certificate. The second also
 * stops one who has the ranks' own private keys. A JDK before 25 cannot export keying material, so
 * the second tag is checked only if both ends can; the first keeps anyone from hiding that they
 * can.
 */
final class ChannelBinding {
  private static final String EXPORT_LABEL = "EXPERIMENTAL ccl tcp binding";
  private static final int TAG_BYTES = GroupKeys.TAG_BYTES;
  private static final int PROOF_BYTES = 1 + 2 * TAG_BYTES;

  private final GroupKeys keys;
  private final boolean isClient;
  private final byte[] certificates;
  private final byte @Nullable [] exported;

  /**
   * @param certificates stands for the client's and the server's certificate
   * @param exported null if this end cannot export keying material
   */
  ChannelBinding(
      GroupKeys keys, boolean isClient, byte[] certificates, byte @Nullable [] exported) {
    this.keys = keys;
    this.isClient = isClient;
    this.certificates = certificates;
    this.exported = exported;
  }

  /** Returns the binding of a session whose handshake has ended. */
  static ChannelBinding of(SSLSession session, GroupKeys keys, boolean isClient)
      throws SSLException {
    byte[] own = tagOf(session.getLocalCertificates(), keys);
    byte[] peer = tagOf(session.getPeerCertificates(), keys);
    byte[] both = keys.tag("tls certificates", isClient ? own : peer, isClient ? peer : own);
    return new ChannelBinding(keys, isClient, both, export(session));
  }

  /** Returns what this end sends. */
  byte[] proof() {
    byte[] canExport = {(byte) (exported == null ? 0 : 1)};
    ByteBuffer proof = ByteBuffer.allocate(PROOF_BYTES).put(canExport);
    proof.put(certificateTag(isClient, canExport));
    return exported == null ? proof.array() : proof.put(keys.tag(role(isClient), exported)).array();
  }

  /** Returns whether the other end's proof is valid for this session. */
  boolean accepts(byte[] proof) {
    if (proof.length != PROOF_BYTES) {
      return false;
    }
    byte[] ofCertificates = Arrays.copyOfRange(proof, 1, 1 + TAG_BYTES);
    byte[] ofSession = Arrays.copyOfRange(proof, 1 + TAG_BYTES, PROOF_BYTES);
    return MessageDigest.isEqual(ofCertificates, certificateTag(!isClient, Arrays.copyOf(proof, 1)))
        && (exported == null || proof[0] == 0 || keys.verify(ofSession, role(!isClient), exported));
  }

  private byte[] certificateTag(boolean ofClient, byte[] canExport) {
    return keys.tag(role(ofClient) + " certificates", canExport, certificates);
  }

  private static String role(boolean client) {
    return client ? "tls client" : "tls server";
  }

  private static byte[] tagOf(Certificate @Nullable [] chain, GroupKeys keys) throws SSLException {
    if (chain == null || chain.length == 0) {
      throw new SSLException("the SSLContext gave this end no certificate that the peer accepts");
    }
    try {
      return keys.tag("tls certificate", chain[0].getEncoded());
    } catch (CertificateEncodingException e) {
      throw new SSLException("a certificate of the session cannot be encoded", e);
    }
  }

  /** Returns null on a JDK before 25, which lacks the method. */
  private static byte @Nullable [] export(SSLSession session) throws SSLException {
    Method exporter;
    try {
      exporter =
          ExtendedSSLSession.class.getMethod(
              "exportKeyingMaterialData", String.class, byte[].class, int.class);
    } catch (NoSuchMethodException olderJdk) {
      return null;
    }
    try {
      return (byte[]) exporter.invoke(session, EXPORT_LABEL, null, TAG_BYTES);
    } catch (InvocationTargetException | IllegalAccessException | IllegalArgumentException e) {
      if (e.getCause() instanceof VirtualMachineError error) {
        throw error;
      }
      throw new SSLException("the SSLContext's provider cannot export keying material", e);
    }
  }
}
