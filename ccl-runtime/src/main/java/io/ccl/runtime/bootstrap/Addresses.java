package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.internal.LocalAddresses;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** This host's addresses and ports. */
public final class Addresses {
  static final int LAST_PORT = 65535;

  private Addresses() {}

  /** Returns the address that the {@code interface} setting names, if it is set. */
  public static Optional<InetAddress> chosen(Settings settings) {
    List<InetAddress> named = settings.localAddresses("interface");
    if (named.size() > 1) {
      throw settings.invalid("interface", "one interface; CCL_TCP_INTERFACES takes several");
    }
    return named.stream().findFirst();
  }

  /** Returns the addresses at which another host might reach this one, IPv4 first. */
  static List<InetAddress> external() throws IOException {
    List<InetAddress> all = new ArrayList<>();
    for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      if (!each.isLoopback()) {
        all.addAll(LocalAddresses.usableAddresses(each));
      }
    }
    all.sort(Comparator.comparing(address -> address instanceof Inet6Address));
    return all;
  }

  static InetAddress wildcard() {
    return new InetSocketAddress(0).getAddress();
  }

  /** Returns 127.0.0.1, or ::1 on a host that has only that. */
  static InetAddress loopback() {
    InetAddress usual = InetAddress.getLoopbackAddress();
    try {
      ControlReactor.bind(usual, 0).close();
      return usual;
    } catch (IOException e) {
      return LocalAddresses.literal(usual instanceof Inet4Address ? "::1" : "127.0.0.1")
          .orElse(usual);
    }
  }

  /** Listens on the first free port that the settings allow. */
  static ServerSocketChannel listen(InetAddress address, Settings settings) throws IOException {
    String reason = "";
    for (int port : settings.ports()) {
      try {
        return ControlReactor.bind(address, port);
      } catch (BindException taken) {
        reason = taken.getMessage();
      }
    }
    throw new CclException(
        ("cannot listen on " + address.getHostAddress() + " (" + reason + ")")
            + settings
                .text("port.range")
                .map(range -> " at any port of CCL_PORT_RANGE, " + range + "; widen the range")
                .orElse(""));
  }

  public static String describe(InetSocketAddress address) {
    return hostAndPort(address.getAddress().getHostAddress(), address.getPort());
  }

  static String hostAndPort(String host, int port) {
    return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
  }
}
