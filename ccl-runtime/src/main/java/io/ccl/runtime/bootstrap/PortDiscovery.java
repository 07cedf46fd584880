package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.internal.HostNames;
import io.ccl.internal.LocalAddresses;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Hmac;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Discovery through a host and port that all ranks are given. */
final class PortDiscovery implements Discovery {
  private final String host;
  private final int port;
  private final Optional<InetAddress> literal;
  private final byte[] key;
  private final boolean secret;

  private PortDiscovery(String host, int port, Optional<String> token, Settings settings) {
    this.host = host;
    this.port = port;
    this.literal =
        host.equalsIgnoreCase("localhost")
            ? Optional.of(Addresses.loopback())
            : LocalAddresses.literal(host);
    this.key = Hmac.ofToken(token.orElse(""));
    this.secret = token.isPresent();
    boolean loopback = literal.isPresent() && literal.get().isLoopbackAddress();
    if (!settings.flag("allow.unauthenticated", false) && !loopback && !secret) {
      throw new IllegalArgumentException(
          ("the rendezvous " + describe() + " listens beyond loopback, so it needs a token: set")
              + (" CCL_TOKEN to the same secret on all ranks. On one host, use localhost:" + port)
              + "; on a network that you trust, CCL_ALLOW_UNAUTHENTICATED=true will do");
    }
  }

  /** Returns whether a rendezvous is meant as a host and port, rather than as a directory. */
  static boolean isHostAndPort(String place) {
    return place.contains(":") && !place.contains("/") && !place.contains("\\");
  }

  /** Parses places with commas between them. A job forms at the first. */
  static List<PortDiscovery> parseAll(String places, Optional<String> token, Settings settings) {
    return Arrays.stream(places.split(",", -1)).map(each -> parse(each, token, settings)).toList();
  }

  static PortDiscovery parse(String place, Optional<String> token, Settings settings) {
    int colon = place.lastIndexOf(':');
    String host = place.substring(0, Math.max(0, colon)).strip();
    String digits = place.substring(colon + 1).strip();
    int port = digits.matches("[0-9]{1,5}") ? Integer.parseInt(digits) : 0;
    boolean validHost =
        host.startsWith("[") ? LocalAddresses.literal(host).isPresent() : host.matches("[\\w.-]+");
    if (!validHost || port < 1 || port > Addresses.LAST_PORT) {
      throw settings.invalid(
          "rendezvous", "host:port or [IPv6 address]:port with a port from 1 to 65535, or a path");
    }
    return new PortDiscovery(host, port, token, settings);
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    try {
      reactor.listen(bind(), key);
    } catch (BindException e) {
      throw new CclException(
          ("rank 0 cannot listen " + describe() + " (" + e.getMessage() + "): ")
              + ("another program, job or rank 0 has port " + port)
              + "; choose another in CCL_RENDEZVOUS",
          e);
    }
    return endpoint(List.of());
  }

  @Override
  public Endpoint find() throws IOException {
    List<InetSocketAddress> addresses = new ArrayList<>();
    for (InetAddress address : resolve()) {
      addresses.add(new InetSocketAddress(address, port));
    }
    return endpoint(addresses);
  }

  @Override
  public String describe() {
    return "at " + host + ":" + port;
  }

  Endpoint endpoint(List<InetSocketAddress> addresses) {
    return new Endpoint(addresses, key, secret);
  }

  ServerSocketChannel bind() throws IOException {
    return ControlReactor.bind(listeningAddress().getAddress(), port);
  }

  InetSocketAddress listeningAddress() throws IOException {
    // Listen on all interfaces for a name: here it may resolve to loopback (Debian's 127.0.1.1).
    boolean own = literal.isPresent() && LocalAddresses.isOwn(literal.get());
    return new InetSocketAddress(own ? literal.get() : Addresses.wildcard(), port);
  }

  private List<InetAddress> resolve() throws UnknownHostException {
    if (literal.isPresent()) {
      return List.of(literal.get());
    }
    try {
      return List.of(InetAddress.getAllByName(host));
    } catch (UnknownHostException e) {
      if (host.equalsIgnoreCase(HostNames.ofSystem())) {
        return List.of(Addresses.loopback());
      }
      throw e;
    }
  }
}
