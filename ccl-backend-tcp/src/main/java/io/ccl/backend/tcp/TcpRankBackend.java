package io.ccl.backend.tcp;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.Group;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** The TCP backend on one rank. All of the rank's communicators share its listening ports. */
final class TcpRankBackend implements RankBackend {
  private final HostDevices devices = new HostDevices();
  private final RankContext context;
  private final ConnectionSecurity security;
  private @Nullable ConnectionManager manager;
  private boolean closed;

  TcpRankBackend(RankContext context) {
    this.context = context;
    this.security = ConnectionSecurity.of(context.settings());
  }

  @Override
  public <T> RankDevice<T> device(DataType<T> type) {
    return devices.device(type);
  }

  @Override
  public boolean supports(DataType<?> type) {
    return true;
  }

  @Override
  public RankTransport connect(Group group) {
    ConnectionManager opened = manager();
    GroupKeys keys = new GroupKeys(group.secret());
    TcpGroup tcpGroup = new TcpGroup(opened, group, keys, sslContext(keys));
    // Register before any peer learns the address, so that no connection arrives for an unknown
    // group.
    opened.add(tcpGroup);
    try {
      group.onSignal(tcpGroup::onSignal);
      List<TcpAddress> addresses = new ArrayList<>();
      for (byte[] bytes : group.allGather(new TcpAddress(security, opened.rails()).encode())) {
        addresses.add(addressOf(addresses.size(), bytes));
      }
      tcpGroup.setAddresses(addresses);
      return new TcpTransport(tcpGroup);
    } catch (Throwable e) {
      opened.remove(tcpGroup);
      throw e;
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (manager != null) {
      manager.close();
      manager = null;
    }
  }

  private TcpAddress addressOf(int rank, byte[] bytes) {
    TcpAddress peer =
        TcpAddress.decode(bytes)
            .orElseThrow(
                () ->
                    new CclException(
                        "rank "
                            + rank
                            + " speaks another version of the tcp backend's protocol;"
                            + " run the same release of ccl on every rank"));
    if (peer.security() != security) {
      throw new CclException(
          "rank "
              + rank
              + " uses "
              + peer.security().description()
              + " but this rank uses "
              + security.description()
              + "; give every rank the same CCL_TLS, and an SSLContext to all or none");
    }
    return peer;
  }

  private @Nullable SSLContext sslContext(GroupKeys keys) {
    return switch (security) {
      case PLAIN -> null;
      case TOKEN_TLS -> TokenTls.context(keys);
      case CONTEXT_TLS -> context.settings().sslContext().orElseThrow();
    };
  }

  private synchronized ConnectionManager manager() {
    if (closed) {
      throw new IllegalStateException("the tcp backend is closed");
    }
    if (manager == null) {
      manager = ConnectionManager.open(context.address(), context.settings(), context.rank());
    }
    return manager;
  }
}
