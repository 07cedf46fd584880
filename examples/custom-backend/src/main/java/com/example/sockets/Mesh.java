package com.example.sockets;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.CclException;
import io.ccl.spi.Group;
import io.ccl.spi.Lane;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** One socket for each peer, lane and direction, so that none holds up another. */
final class Mesh {
  private static final int LANES = Lane.values().length;

  /** By lane and then by peer, with null for this rank. */
  final Outbox[][] outboxes;

  final Inbox[][] inboxes;

  private final List<SocketChannel> sockets = new ArrayList<>();

  Mesh(Group group) {
    outboxes = new Outbox[LANES][group.size()];
    inboxes = new Inbox[LANES][group.size()];
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      Path folder = Files.createTempDirectory("ccl-sockets-"); // Only this user may enter it.
      Path address = folder.resolve("socket");
      try {
        server.bind(UnixDomainSocketAddress.of(address), LANES * group.size());
        dial(group, group.allGather(address.toString().getBytes(UTF_8)));
        group.allGather(new byte[0]); // All have dialled, so accepting will not wait.
      } finally {
        Files.deleteIfExists(address);
        Files.delete(folder);
      }
      accept(server, LANES * (group.size() - 1));
    } catch (IOException e) {
      close();
      throw new CclException("unix-sockets needs all ranks on one host, as one user: " + e, e);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private void dial(Group group, List<byte[]> addresses) throws IOException {
    for (int peer = 0; peer < group.size(); peer++) {
      for (int lane = 0; lane < LANES && peer != group.rank(); lane++) {
        String address = new String(addresses.get(peer), UTF_8);
        SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(address));
        sockets.add(socket);
        socket.write(ByteBuffer.allocate(8).putInt(lane).putInt(group.rank()).flip());
        socket.configureBlocking(false);
        outboxes[lane][peer] = new Outbox(socket);
      }
    }
  }

  private void accept(ServerSocketChannel server, int callers) throws IOException {
    for (int i = 0; i < callers; i++) {
      SocketChannel socket = server.accept();
      sockets.add(socket);
      ByteBuffer hello = ByteBuffer.wrap(Channels.newInputStream(socket).readNBytes(8));
      socket.configureBlocking(false);
      inboxes[hello.getInt()][hello.getInt()] = new Inbox(socket);
    }
  }

  void close() {
    try {
      while (!sockets.isEmpty()) {
        sockets.removeLast().close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
