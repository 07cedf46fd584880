package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Hmac;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Discovery through the user's all-gather function. Each rank sends an {@link Announcement}. */
final class FunctionDiscovery implements Discovery {
  private final Function<byte[], List<byte[]>> allGather;
  private final int size;
  private final ProcessInfo self;
  private final Optional<String> token;
  private final Settings settings;
  private @Nullable Announcement ofRankZero;

  FunctionDiscovery(
      Function<byte[], List<byte[]>> allGather,
      int size,
      ProcessInfo self,
      Optional<String> token,
      Settings settings) {
    this.allGather = allGather;
    this.size = size;
    this.self = self;
    this.token = token;
    this.settings = settings;
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    InetAddress loopback = Addresses.loopback();
    ServerSocketChannel socket = Addresses.listen(loopback, settings);
    int port = socket.socket().getLocalPort();
    Announcement own = new Announcement(self, List.of(loopback), port, Hmac.random());
    Endpoint endpoint = own.endpoint(self, token);
    reactor.listen(socket, endpoint.key());
    List<Announcement> all = exchange(own.withExternal(settings));
    if (all.getFirst().port() != port) {
      throw misused("did not put rank 0's bytes first");
    }
    if (!all.stream().allMatch(other -> other.isFromNetworkOf(self))) {
      reactor.stopListening();
      try {
        reactor.listen(ControlReactor.bind(Addresses.wildcard(), port), endpoint.key());
      } catch (BindException e) {
        throw new CclException("port " + port + " is free on loopback only; set CCL_PORT_RANGE", e);
      }
    }
    return endpoint;
  }

  @Override
  public Endpoint find() throws IOException {
    if (ofRankZero == null) {
      ofRankZero = exchange(new Announcement(self, List.of(), 0, new byte[Hmac.BYTES])).getFirst();
    }
    if (ofRankZero.port() == 0) {
      throw misused("did not put rank 0's bytes first");
    }
    return ofRankZero.endpoint(self, token);
  }

  @Override
  public String describe() {
    return "through the rendezvous function";
  }

  private List<Announcement> exchange(Announcement own) {
    List<byte[]> parts = allGather.apply(own.toBytes());
    if (parts.size() != size) {
      throw misused("returned " + parts.size() + " parts for a world of " + size);
    }
    List<Announcement> announcements = new ArrayList<>();
    try {
      for (byte[] part : parts) {
        announcements.add(Announcement.parse(part));
      }
    } catch (ProtocolException e) {
      throw misused("returned a wrong part " + announcements.size() + " (" + e.getMessage() + ")");
    }
    return announcements;
  }

  private static CclException misused(String what) {
    return new CclException(
        ("the rendezvous function " + what)
            + "; it must return each rank's bytes unchanged, in rank order");
  }
}
