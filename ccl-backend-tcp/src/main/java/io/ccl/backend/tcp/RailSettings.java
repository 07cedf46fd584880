package io.ccl.backend.tcp;

import io.ccl.spi.Settings;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.IntStream;

/** Reads the settings that say how many rails a rank has, and on which interfaces. */
final class RailSettings {
  static final String RAILS = "tcp.rails";
  static final String INTERFACES = "tcp.interfaces";
  private static final int MAX_RAILS = 16;

  private RailSettings() {}

  /** Returns the local address of each rail. The rails take the interfaces in turn. */
  static List<InetAddress> addresses(Settings settings, InetAddress usual) {
    List<InetAddress> named = settings.localAddresses(INTERFACES);
    List<InetAddress> interfaces = named.isEmpty() ? List.of(usual) : named;
    int rails = settings.integer(RAILS, 1, MAX_RAILS).orElse(interfaces.size());
    if (rails > MAX_RAILS) {
      throw settings.invalid(INTERFACES, "up to " + MAX_RAILS + " interfaces");
    }
    return IntStream.range(0, rails)
        .mapToObj(rail -> interfaces.get(rail % interfaces.size()))
        .toList();
  }
}
