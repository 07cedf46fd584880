package io.ccl.internal;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds this host's addresses. It never asks a name service. */
public final class LocalAddresses {
  private static final String OCTET = "(25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])";
  private static final Pattern IPV4 = Pattern.compile(OCTET + "(\\." + OCTET + "){3}");

  private LocalAddresses() {}

  /** Returns the address of this host that the text spells, or that of the interface it names. */
  public static Optional<InetAddress> find(String text) throws IOException {
    Optional<InetAddress> literal = literal(text);
    if (literal.isPresent()) {
      return isOwn(literal.get()) ? literal : Optional.empty();
    }
    for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      if (each.getName().equalsIgnoreCase(text)) {
        return usableAddresses(each).stream().findFirst();
      }
    }
    return Optional.empty();
  }

  /** Returns each usable address with its interface's name, for an error message. */
  public static List<String> describeAll() throws IOException {
    List<String> usable = new ArrayList<>();
    for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      usableAddresses(each)
          .forEach(address -> usable.add(each.getName() + " " + address.getHostAddress()));
    }
    return usable;
  }

  public static boolean isOwn(InetAddress address) throws IOException {
    return address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
  }

  /** Parses an IP address. */
  public static Optional<InetAddress> literal(String text) {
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

  /** Omits link-local IPv6 addresses, which need a scope id that differs from host to host. */
  public static List<InetAddress> usableAddresses(NetworkInterface each) throws IOException {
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
