package io.ccl.backend.tcp;

import io.ccl.CclException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.HexFormat;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedKeyManager;
import javax.net.ssl.X509TrustManager;
import javax.security.auth.x500.X500Principal;

/**
 * TLS with no certificates for the user to manage. The JDK does not support pre-shared keys, so
 * each rank makes a key pair and a self-signed certificate. The certificate's name is an HMAC of
 * its public key under the group's secret, and ranks trust only such certificates.
 */
final class TokenTls {
  private static final String TAG = "certificate";

  private TokenTls() {}

  static SSLContext context(GroupKeys keys) {
    try {
      KeyPair pair = KeyPairGenerator.getInstance(SelfSigned.ALGORITHM).generateKeyPair();
      byte[] tag = keys.tag(TAG, pair.getPublic().getEncoded());
      X509Certificate certificate =
          SelfSigned.certificate(pair, new X500Principal("CN=" + HexFormat.of().formatHex(tag)));
      SSLContext context = SSLContext.getInstance("TLSv1.3");
      context.init(
          new KeyManager[] {new OwnKey(pair.getPrivate(), certificate)},
          new TrustManager[] {new GroupTrust(keys)},
          null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new CclException(
          "this JDK cannot set up TLS 1.3 with Ed25519; give CclOptions an SSLContext instead", e);
    }
  }

  private record GroupTrust(GroupKeys keys) implements X509TrustManager {
    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType)
        throws CertificateException {
      String name = chain[0].getSubjectX500Principal().getName();
      PublicKey key = chain[0].getPublicKey();
      if (!name.matches("CN=[0-9a-f]{64}")
          || !keys.verify(HexFormat.of().parseHex(name.substring(3)), TAG, key.getEncoded())) {
        throw new CertificateException("the certificate was not made with the job's secret");
      }
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType)
        throws CertificateException {
      checkClientTrusted(chain, authType);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }

  private static final class OwnKey extends X509ExtendedKeyManager {
    private static final String ALIAS = "rank";

    private final PrivateKey key;
    private final X509Certificate certificate;

    OwnKey(PrivateKey key, X509Certificate certificate) {
      this.key = key;
      this.certificate = certificate;
    }

    @Override
    public String chooseEngineClientAlias(String[] types, Principal[] issuers, SSLEngine engine) {
      return ALIAS;
    }

    @Override
    public String chooseEngineServerAlias(String type, Principal[] issuers, SSLEngine engine) {
      return ALIAS;
    }

    @Override
    public String chooseClientAlias(String[] types, Principal[] issuers, Socket socket) {
      return ALIAS;
    }

    @Override
    public String chooseServerAlias(String type, Principal[] issuers, Socket socket) {
      return ALIAS;
    }

    @Override
    public String[] getClientAliases(String type, Principal[] issuers) {
      return new String[] {ALIAS};
    }

    @Override
    public String[] getServerAliases(String type, Principal[] issuers) {
      return new String[] {ALIAS};
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
      return new X509Certificate[] {certificate};
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
      return key;
    }
  }
}
