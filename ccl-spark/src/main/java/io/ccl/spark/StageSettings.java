package io.ccl.spark;

import io.ccl.CclOptions;
import java.io.Serializable;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;

/** The options of a stage, made on the driver in a form that can travel to the executors. */
final class StageSettings implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int TOKEN_BYTES = 32;

  private final HashMap<String, String> settings;

  StageSettings(CclOptions options) {
    if (options.backendInstance().isPresent() || options.sslContext().isPresent()) {
      throw new IllegalArgumentException(
          "a backend instance or an SSLContext cannot be sent to Spark's executors;"
              + " use backend(name) or tls(true)");
    }
    settings = new HashMap<>(options.settings());
    if (options.rendezvousFunction().isPresent()
        || List.of("rank", "world.size", "rendezvous").stream().anyMatch(settings::containsKey)) {
      throw new IllegalArgumentException(
          "on Spark, the partitions give the rank, the world size and the rendezvous;"
              + " leave them out of the options");
    }
    byte[] token = new byte[TOKEN_BYTES];
    new SecureRandom().nextBytes(token);
    settings.putIfAbsent("token", HexFormat.of().formatHex(token));
  }

  CclOptions.Builder toBuilder() {
    CclOptions.Builder builder = CclOptions.builder();
    settings.forEach(builder::setting);
    return builder;
  }
}
