package io.ccl.backend.ucx;

import io.ccl.CclException;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Host devices, and a transport on the system's UCX. */
public final class UcxBackend implements Backend {
  static final String NAME = "ucx";

  /** For {@link java.util.ServiceLoader}. */
  public UcxBackend() {}

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Optional<String> whyUnavailable(Settings settings) {
    try {
      UcxLibrary.load();
      return Optional.empty();
    } catch (CclException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  @Override
  public Set<String> settingNames() {
    return Set.of(UcxRank.TRANSPORTS, UcxRank.DEVICES);
  }

  @Override
  public List<String> describe(Settings settings) {
    return whyUnavailable(settings).isPresent()
        ? List.of()
        : List.of("UCX " + UcxLibrary.version());
  }

  @Override
  public RankBackend open(RankContext context) {
    return new UcxRank(context);
  }
}
