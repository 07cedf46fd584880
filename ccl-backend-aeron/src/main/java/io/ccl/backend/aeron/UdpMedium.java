package io.ccl.backend.aeron;

import io.aeron.exceptions.RegistrationException;
import io.ccl.CclException;
import io.ccl.spi.Group;
import io.ccl.spi.Lane;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.channels.DatagramChannel;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Streams over UDP. A rank has one port for all of its streams, and one for its {@link
 * SetupSocket}.
 */
final class UdpMedium implements Medium {
  private static final int ETHERNET_MTU = 1500;
  private static final int ANY_PORT_ATTEMPTS = 20;
  private static final int MIN_WINDOW_BYTES = 64 * 1024;

  /**
   * All senders share one socket buffer. The window is sized so that the buffer holds this many.
   */
  private static final int SENDERS_AT_ONCE = 4;

  private final AeronNode node;
  private final AeronSettings settings;
  private final InetAddress address;
  private final SocketBuffers buffers = SocketBuffers.probe();
  private final int windowBytes;
  private final int localMtu;
  private final SetupSocket setupSocket;
  private final UdpAddress ownAddress;

  UdpMedium(
      AeronNode node, AeronSettings settings, InetAddress address, Group group, GroupIds ids) {
    this.node = node;
    this.settings = settings;
    this.address = address;
    int share = buffers.receiveBytes() / Math.clamp(group.size() - 1, 1, SENDERS_AT_ONCE);
    this.windowBytes = Math.min(buffers.receiveBytes(), Math.max(share, MIN_WINDOW_BYTES));
    this.localMtu = linkMtu(InetAddress.getLoopbackAddress());
    int dataPort = reserveDataPort(group, ids);
    this.setupSocket = SetupSocket.open(bindSetupSocket());
    this.ownAddress =
        new UdpAddress(address, dataPort, setupSocket.port(), linkMtu(address), windowBytes);
    node.stopAcceptingClients();
  }

  @Override
  public String inboundChannel() {
    return inboundChannel(ownAddress.dataPort());
  }

  @Override
  public byte[] encodedAddress() {
    return ownAddress.encode();
  }

  @Override
  public GroupChannels openChannels(
      Group group,
      GroupIds ids,
      List<byte[]> addresses,
      int termBytes,
      List<InboundStream> inbounds) {
    List<UdpAddress> peers = addresses.stream().map(UdpAddress::decode).toList();
    List<String> channels = peers.stream().map(peer -> outboundChannel(peer, termBytes)).toList();
    UdpGroupChannels groupChannels =
        new UdpGroupChannels(
            node, setupSocket, ids, group.rank(), peers, channels, inbounds, settings.silence());
    setupSocket.add(ids.group(), groupChannels);
    return groupChannels;
  }

  @Override
  public boolean await(long millis) {
    return setupSocket.serve(millis);
  }

  @Override
  public void wake() {
    setupSocket.wake();
  }

  @Override
  public void close() {
    setupSocket.close();
  }

  private String inboundChannel(int port) {
    return "aeron:udp?endpoint="
        + UdpAddress.endpoint(address, port)
        + "|so-rcvbuf="
        + buffers.receiveBytes()
        + "|rcv-wnd="
        + windowBytes
        + "|reliable=true";
  }

  private String outboundChannel(UdpAddress peer, int termBytes) {
    int packetBytes =
        peer.address().equals(address) ? localMtu : Math.min(ownAddress.linkMtu(), peer.linkMtu());
    // The publication lingers only to announce its end. Its data is safe because closing waits for
    // a receipt.
    return "aeron:udp?endpoint="
        + UdpAddress.endpoint(peer.address(), peer.dataPort())
        + "|interface="
        + UdpAddress.endpoint(address, 0)
        + "|so-sndbuf="
        + buffers.sendBytes()
        + "|mtu="
        + peer.datagramBytes(Math.min(packetBytes, buffers.sendBytes()), termBytes)
        + "|linger=500ms";
  }

  private int linkMtu(InetAddress local) {
    try {
      NetworkInterface link = NetworkInterface.getByInetAddress(local);
      return settings.linkMtu().orElse(link == null ? ETHERNET_MTU : link.getMTU());
    } catch (SocketException unknown) {
      return settings.linkMtu().orElse(ETHERNET_MTU);
    }
  }

  /**
   * Has the driver bind a port, and keeps it bound with a subscription that nobody publishes to.
   * The port is chosen here because, given port 0, the driver would bind a new one for each
   * subscription.
   */
  private int reserveDataPort(Group group, GroupIds ids) {
    Exception refusal = null;
    for (int candidate : candidatePorts()) {
      try {
        int port;
        try (DatagramChannel probe = bind(candidate)) {
          port = ((InetSocketAddress) probe.getLocalAddress()).getPort();
        }
        int unusedSession = ids.session(Lane.COLLECTIVE, group.rank());
        new InboundStream(node.own(), MediaType.UDP)
            .subscribe(node, inboundChannel(port), ids.stream(group.rank()), unusedSession, group);
        return port;
      } catch (IOException | RegistrationException taken) {
        refusal = taken;
      }
    }
    throw new CclException(noPort(refusal), refusal);
  }

  private DatagramChannel bindSetupSocket() {
    IOException refusal = null;
    for (int candidate : candidatePorts()) {
      try {
        return bind(candidate);
      } catch (IOException taken) {
        refusal = taken;
      }
    }
    throw new CclException(noPort(refusal), refusal);
  }

  private DatagramChannel bind(int port) throws IOException {
    DatagramChannel socket = DatagramChannel.open();
    try {
      return socket.bind(new InetSocketAddress(address, port));
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  private List<Integer> candidatePorts() {
    List<Integer> ports = settings.ports();
    return ports.getFirst() == 0 ? Collections.nCopies(ANY_PORT_ATTEMPTS, 0) : ports;
  }

  private String noPort(@Nullable Exception refusal) {
    if (refusal != null && ResourceCheck.isOutOfDescriptors(refusal)) {
      return "aeron-udp is out of file descriptors; " + ResourceCheck.RAISE_LIMIT;
    }
    List<Integer> ports = settings.ports();
    String failure = "aeron-udp cannot bind a UDP port on " + address.getHostAddress();
    return ports.getFirst() == 0
        ? failure + "; set CCL_INTERFACE to an interface of this host"
        : "%s from %d to %d; it needs two for each rank on this host, so widen CCL_PORT_RANGE"
            .formatted(failure, ports.getFirst(), ports.getLast());
  }
}
