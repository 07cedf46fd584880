package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** This host's addresses and ports. */
public final class Addresses {
  private static final String OCTET = "(25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])";
  private static final Pattern IPV4 = Pattern.compile(OCTET + "(\\." + OCTET + "){3}");

  static final int LAST_PORT = 65535;

  private Addresses() {}

  /** Returns the address that the {@code interface} setting names, if it is set. */
  public static Optional<InetAddress> chosen(Settings settings) {
    Optional<String> name = settings.text("interface");
    if (name.isEmpty()) {
      return Optional.empty();
    }
    try {
      Optional<InetAddress> literal = literal(name.get());
      if (literal.isPresent() && isOwn(literal.get())) {
        return literal;
      }
      List<String> usable = new ArrayList<>();
      for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
        List<InetAddress> addresses = usableAddresses(each);
        if (!addresses.isEmpty() && each.getName().equalsIgnoreCase(name.get())) {
          return Optional.of(addresses.getFirst());
        }
        addresses.forEach(address -> usable.add(each.getName() + " " + address.getHostAddress()));
      }
      throw settings.invalid("interface", "a name or an address of this host: " + usable);
    } catch (IOException e) {
      throw new CclException("cannot list this host's network interfaces: " + e, e);
    }
  }

  /** Returns the addresses at which another host might reach this one, IPv4 first. */
  static List<InetAddress> external() throws IOException {
    List<InetAddress> all = new ArrayList<>();
    for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      if (!each.isLoopback()) {
        all.addAll(usableAddresses(each));
      }
    }
    all.sort(Comparator.comparing(address -> address instanceof Inet6Address));
    return all;
  }

  static boolean isOwn(InetAddress address) throws IOException {
    return address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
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
      return literal(usual instanceof Inet4Address ? "::1" : "127.0.0.1").orElse(usual);
    }
  }

  /** Parses an IP address, and never asks a name service. */
  static Optional<InetAddress> literal(String text) {
    if (!text.contains(":") && !IPV4.matcher(text).matches()) {
      return Optional.empty();
    }
    try {
      // The JDK takes text in brackets as an IPv6 address or as an error, and never as a name.
      boolean needsBrackets = text.contains(":") && !text.startsWith("[");
      return Optional.of(InetAddress.getByName(needsBrackets ? "[" + text + "]" : text));
    } catch (UnknownHostException notLiteral) {
      return Optional.empty();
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

  /** Omits link-local IPv6 addresses, which need a scope id that differs from host to host. */
  private static List<InetAddress> usableAddresses(NetworkInterface each) throws IOException {
    List<InetAddress> usable = new ArrayList<>();
    if (each.isUp()) {
      for (InetAddress address : Collections.list(each.getInetAddresses())) {
        if (address instanceof Inet4Address) {
          usable.addFirst(address);
        } else if (!address.isLinkLocalAddress()) {
          usable.add(InetAddress.getByAddress(address.getAddress()));
        }
      }
    }
    return usable;
  }
}
