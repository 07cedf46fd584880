package io.ccl.backend.nccl.provider;

import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.binding.NcclFinder;
import io.ccl.backend.nccl.collectives.NcclAgreement;
import io.ccl.backend.nccl.cuda.CudaRank;
import io.ccl.backend.nccl.cuda.Driver;
import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The backend {@code cuda}, with collectives that go from GPU to GPU through NCCL. */
public final class NcclBackend implements Backend {
  private static final String LIBRARY = "nccl.library";

  /** For {@link java.util.ServiceLoader}. */
  public NcclBackend() {}

  @Override
  public String name() {
    return "nccl";
  }

  @Override
  public Optional<String> whyUnavailable(Settings settings) {
    return Stream.<Runnable>of(() -> Driver.load(settings), () -> load(settings))
        .flatMap(probe -> CudaBackend.failureOf(probe).stream())
        .reduce((driver, nccl) -> driver + "; and " + nccl);
  }

  @Override
  public Set<String> settingNames() {
    return Stream.of(CudaRank.SETTINGS, NcclAgreement.SETTINGS, Set.of(LIBRARY))
        .flatMap(Set::stream)
        .collect(Collectors.toUnmodifiableSet());
  }

  @Override
  public List<String> describe(Settings settings) {
    return CudaBackend.failureOf(() -> load(settings)).isPresent()
        ? List.of()
        : List.of(load(settings).toString());
  }

  @Override
  public boolean supportsTls() {
    return true; // NCCL does not encrypt, but NcclRank refuses TLS for a group that spans hosts.
  }

  @Override
  public RankBackend open(RankContext context) {
    Driver driver = Driver.load(context.settings());
    // Load NCCL before JCuda, which would bind the process to a C++ library that may be too old for
    // NCCL.
    Nccl nccl = load(context.settings());
    NcclAgreement agreement = NcclAgreement.of(nccl, context.settings());
    boolean mustEncrypt = context.settings().tls();
    boolean oversubscribed = context.localSize() > driver.gpuCount();
    return new NcclRank(
        nccl, new CudaRank(driver, context), agreement, mustEncrypt, oversubscribed);
  }

  private static Nccl load(Settings settings) {
    return NcclFinder.find(settings.text(LIBRARY), System.getenv());
  }
}
