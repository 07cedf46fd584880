package io.ccl.backend.tcp;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.Certificate;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.security.auth.x500.X500Principal;

/** A user's own key and certificate, served by the JDK's usual key and trust managers. */
record Identity(KeyPair pair, Certificate certificate) {
  static Identity named(String name) throws GeneralSecurityException {
    KeyPair pair = KeyPairGenerator.getInstance(SelfSigned.ALGORITHM).generateKeyPair();
    return new Identity(pair, SelfSigned.certificate(pair, new X500Principal("CN=" + name)));
  }

  SSLContext trusting(Identity trusted) throws GeneralSecurityException, IOException {
    KeyStore anchors = KeyStore.getInstance("JKS");
    anchors.load(null, null);
    anchors.setCertificateEntry("trusted", trusted.certificate());
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(anchors);
    return trusting(trust.getTrustManagers());
  }

  SSLContext trusting(TrustManager... trust) throws GeneralSecurityException, IOException {
    KeyStore own = KeyStore.getInstance("JKS");
    own.load(null, null);
    own.setKeyEntry("own", pair.getPrivate(), new char[0], new Certificate[] {certificate});
    KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
    keys.init(own, new char[0]);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), trust, null);
    return context;
  }
}
