package io.ccl.backend.nccl.provider;

import io.ccl.CclException;
import io.ccl.backend.nccl.cuda.CudaRank;
import io.ccl.backend.nccl.cuda.Driver;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Buffers and arithmetic on a GPU, with data staged through the host's transports. */
public final class CudaBackend implements Backend {
  /** For {@link java.util.ServiceLoader}. */
  public CudaBackend() {}

  @Override
  public String name() {
    return "cuda";
  }

  @Override
  public Optional<String> whyUnavailable(Settings settings) {
    return failureOf(() -> Driver.load(settings));
  }

  @Override
  public Set<String> settingNames() {
    return CudaRank.SETTINGS;
  }

  @Override
  public List<String> describe(Settings settings) {
    return whyUnavailable(settings).isPresent() ? List.of() : Driver.load(settings).describe();
  }

  @Override
  public boolean supportsTls() {
    return true; // It has no transport of its own.
  }

  @Override
  public RankBackend open(RankContext context) {
    return new CudaRank(Driver.load(context.settings()), context);
  }

  static Optional<String> failureOf(Runnable probe) {
    try {
      probe.run();
      return Optional.empty();
    } catch (CclException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }
}
