package io.ccl.backend.aeron;

import io.ccl.CclException;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.agrona.DirectBuffer;

/**
 * The base of the two Aeron backends. It initialises no Aeron class, because Aeron may be unusable
 * in this JVM.
 */
abstract class AeronBackend implements Backend {
  private static final String UNSAFE_PACKAGE = "jdk.internal.misc";

  private final MediaType kind;

  AeronBackend(MediaType kind) {
    this.kind = kind;
  }

  @Override
  public final String name() {
    return kind.backendName();
  }

  @Override
  public final Optional<String> whyUnavailable(Settings settings) {
    Module agrona = DirectBuffer.class.getModule();
    if (!Object.class.getModule().isExported(UNSAFE_PACKAGE, agrona)) {
      return Optional.of(
          "Aeron needs the JVM flag --add-exports java.base/"
              + UNSAFE_PACKAGE
              + "="
              + (agrona.isNamed() ? agrona.getName() : "ALL-UNNAMED"));
    }
    if (settings.tls()) {
      return Optional.of(
          "TLS was asked for, but Aeron cannot encrypt; use the tcp backend, or unset CCL_TLS");
    }
    return Optional.empty();
  }

  @Override
  public final Set<String> settingNames() {
    return AeronSettings.NAMES;
  }

  @Override
  public final List<String> describe(Settings settings) {
    AeronSettings own = AeronSettings.of(settings);
    String driver =
        own.externalDriver()
            .map(directory -> "external media driver in " + directory)
            .orElse("embedded media driver, with its files under " + own.shmDirectory());
    return kind == MediaType.IPC
        ? List.of(driver)
        : List.of(
            driver,
            "UDP sockets may buffer " + SocketBuffers.probe().receiveBytes() / 1024 + " KiB",
            "traffic is not encrypted");
  }

  @Override
  public final RankBackend open(RankContext context) {
    Optional<String> obstacle = whyUnavailable(context.settings());
    if (obstacle.isPresent()) {
      throw new CclException(name() + " cannot run: " + obstacle.get());
    }
    return new AeronRankBackend(kind, context, AeronSettings.of(context.settings()));
  }
}
