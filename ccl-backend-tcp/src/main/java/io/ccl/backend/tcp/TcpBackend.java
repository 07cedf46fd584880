package io.ccl.backend.tcp;

import io.ccl.spi.Backend;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Set;

/** Host devices, and a transport over TCP or TLS. */
public final class TcpBackend implements Backend {
  static final String NAME = "tcp";

  /** For {@link java.util.ServiceLoader}. */
  public TcpBackend() {}

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public List<String> describe(Settings settings) {
    List<Integer> ports = settings.ports();
    return List.of(
        ConnectionSecurity.of(settings).description(),
        ports.getFirst() == 0
            ? "one port per rank, chosen by the system"
            : "one port per rank, from " + ports.getFirst() + " to " + ports.getLast());
  }

  @Override
  public Set<String> settingNames() {
    return Set.of(RailSettings.RAILS, RailSettings.INTERFACES);
  }

  @Override
  public boolean supportsTls() {
    return true;
  }

  @Override
  public RankBackend open(RankContext context) {
    return new TcpRankBackend(context);
  }
}
