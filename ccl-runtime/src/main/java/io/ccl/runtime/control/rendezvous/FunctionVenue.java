package io.ccl.runtime.control.rendezvous;

import io.ccl.CclException;
import io.ccl.runtime.control.wire.Keys;
import io.ccl.runtime.control.wire.Switchboard;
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

/** The caller's own all-gather, which carries one {@link Notice} from each rank. */
final class FunctionVenue implements Venue {
  private final Function<byte[], List<byte[]>> allGather;
  private final int size;
  private final Card card;
  private final Optional<String> token;
  private final Settings settings;
  private @Nullable Notice ofRankZero;

  FunctionVenue(
      Function<byte[], List<byte[]>> allGather,
      int size,
      Card card,
      Optional<String> token,
      Settings settings) {
    this.allGather = allGather;
    this.size = size;
    this.card = card;
    this.token = token;
    this.settings = settings;
  }

  @Override
  public Door open(Switchboard switchboard) throws IOException {
    InetAddress loopback = Addresses.loopback();
    ServerSocketChannel socket = Addresses.listen(loopback, settings);
    int port = socket.socket().getLocalPort();
    Notice own = new Notice(card, List.of(loopback), port, Keys.random());
    Door door = own.door(card, token);
    switchboard.listen(socket, door.key());
    List<Notice> all = exchange(own.widened(settings));
    if (all.getFirst().port() != port) {
      throw misused("did not put rank 0's bytes first");
    }
    if (!all.stream().allMatch(other -> other.isFromNetworkOf(card))) {
      switchboard.stopListening();
      try {
        switchboard.listen(Switchboard.bind(Addresses.wildcard(), port), door.key());
      } catch (BindException e) {
        throw new CclException("port " + port + " is free on loopback only; set CCL_PORT_RANGE", e);
      }
    }
    return door;
  }

  @Override
  public Door find() throws IOException {
    if (ofRankZero == null) {
      ofRankZero = exchange(new Notice(card, List.of(), 0, new byte[Keys.BYTES])).getFirst();
    }
    if (ofRankZero.port() == 0) {
      throw misused("did not put rank 0's bytes first");
    }
    return ofRankZero.door(card, token);
  }

  @Override
  public String words() {
    return "through the rendezvous function";
  }

  private List<Notice> exchange(Notice own) {
    List<byte[]> parts = allGather.apply(own.toBytes());
    if (parts.size() != size) {
      throw misused("returned " + parts.size() + " parts for a world of " + size);
    }
    List<Notice> notices = new ArrayList<>();
    try {
      for (byte[] part : parts) {
        notices.add(Notice.parse(part));
      }
    } catch (ProtocolException e) {
      throw misused("returned a wrong part " + notices.size() + " (" + e.getMessage() + ")");
    }
    return notices;
  }

  private static CclException misused(String what) {
    return new CclException(
        "the rendezvous function "
            + what
            + "; it must return each rank's bytes unchanged, in rank order");
  }
}
