package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Hmac;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A directory in which rank 0 posts a {@link Announcement}, readable by its user alone. Rank 0
 * listens on loopback until a rank of another host leaves a file there to ask for more.
 */
final class DirectoryDiscovery implements Discovery {
  private static final int MOST_NOTICE_BYTES = 64 * 1024;
  private static final int PROBE_MILLIS = 500;

  private final Path directory;
  private final Path noticeFile;
  private final Path knockFile;
  private final ProcessInfo card;
  private final Optional<String> token;
  private final Settings settings;
  private @Nullable Announcement posted;
  private boolean widened;
  private boolean knocked;

  /** The name tells apart the jobs that share the directory. */
  DirectoryDiscovery(
      Path directory, String name, ProcessInfo card, Optional<String> token, Settings settings) {
    this.directory = directory;
    this.noticeFile = directory.resolve(name);
    this.knockFile = directory.resolve(name + ".remote");
    this.card = card;
    this.token = token;
    this.settings = settings;
    if (Files.exists(directory) && !Files.isDirectory(directory)) {
      throw settings.invalid("rendezvous", "host:port or a directory, and this is a file");
    }
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    Files.createDirectories(directory);
    if (Files.exists(noticeFile, LinkOption.NOFOLLOW_LINKS)) {
      clearStaleNotice();
    }
    InetAddress loopback = Addresses.loopback();
    ServerSocketChannel socket = Addresses.listen(loopback, settings);
    Announcement notice =
        new Announcement(card, List.of(loopback), socket.socket().getLocalPort(), Hmac.random());
    Endpoint endpoint = notice.endpoint(card, token);
    reactor.listen(socket, endpoint.key());
    try {
      post(notice, false);
    } catch (FileAlreadyExistsException e) {
      throw taken(read());
    }
    return endpoint;
  }

  @Override
  public void tend(ControlReactor reactor) throws IOException {
    Announcement notice = posted;
    if (notice != null && !widened && Files.exists(knockFile)) {
      widened = true;
      reactor.stopListening();
      ServerSocketChannel socket = Addresses.listen(Addresses.wildcard(), settings);
      reactor.listen(socket, notice.endpoint(card, token).key());
      int port = socket.socket().getLocalPort();
      post(new Announcement(card, notice.addresses(), port, notice.salt()).widened(settings), true);
    }
  }

  @Override
  public Endpoint find() throws IOException {
    Announcement notice;
    try {
      notice = read();
    } catch (NoSuchFileException e) {
      throw new IOException("it has not written " + noticeFile, e);
    } catch (ProtocolException e) {
      throw new IOException(noticeFile + " is of no use: " + e.getMessage(), e);
    }
    Endpoint endpoint = notice.endpoint(card, token);
    if (endpoint.addresses().isEmpty()) {
      Files.newOutputStream(knockFile, StandardOpenOption.CREATE, LinkOption.NOFOLLOW_LINKS)
          .close();
      knocked = true;
      throw new IOException(
          "it (" + notice.card().whereabouts() + ") has given no address that this host can use");
    }
    return endpoint;
  }

  @Override
  public boolean mayBeStale() {
    return true;
  }

  @Override
  public String words() {
    return "in " + directory;
  }

  @Override
  public void close() {
    try {
      if (knocked || widened) {
        Files.deleteIfExists(knockFile);
      }
      if (posted != null && Arrays.equals(read().salt(), posted.salt())) {
        Files.delete(noticeFile);
      }
    } catch (IOException ignored) {
      // What stays behind is what a crash would leave, and the next run clears it.
    }
    knocked = false;
    widened = false;
    posted = null;
  }

  boolean hasNotice() {
    return Files.exists(noticeFile);
  }

  /** Returns what rank 0 has written, once it has opened the venue. */
  Announcement posted() {
    return Objects.requireNonNull(posted);
  }

  private void clearStaleNotice() throws IOException {
    try {
      Announcement old = read();
      if (isListening(old)) {
        throw taken(old);
      }
    } catch (ProtocolException | NoSuchFileException useless) {
      // No job can be meeting by it.
    }
    Files.deleteIfExists(noticeFile);
    Files.deleteIfExists(knockFile);
  }

  private boolean isListening(Announcement notice) throws IOException {
    if (notice.isFromNetworkOf(card) && ProcessHandle.of(notice.card().pid()).isEmpty()) {
      return false;
    }
    for (InetSocketAddress address : notice.endpoint(card, token).addresses()) {
      try (Socket probe = new Socket()) {
        probe.connect(address, PROBE_MILLIS);
        return true;
      } catch (IOException notThere) {
        // Another of its addresses may lead there.
      }
    }
    return false;
  }

  private CclException taken(Announcement other) {
    return new CclException(
        "another rank 0 ("
            + other.card().whereabouts()
            + ") is waiting for its ranks "
            + words()
            + "; give each job its own directory in CCL_RENDEZVOUS, and each process its own"
            + " CCL_RANK");
  }

  Announcement read() throws IOException {
    try (InputStream in = Files.newInputStream(noticeFile)) {
      return Announcement.parse(in.readNBytes(MOST_NOTICE_BYTES));
    }
  }

  void post(Announcement notice, boolean replace) throws IOException {
    Path draft = directory.resolve(".ccl-" + HexFormat.of().formatHex(Hmac.random(), 0, 8));
    if (directory.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rw-------");
      Files.createFile(draft, PosixFilePermissions.asFileAttribute(ownerOnly));
    }
    try {
      Files.write(draft, notice.toBytes());
      if (replace) {
        Files.move(draft, noticeFile, StandardCopyOption.ATOMIC_MOVE);
      } else {
        linkExclusively(draft);
      }
      posted = notice;
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  /** A link is made whole or not at all, so of two ranks 0 that start together only one wins. */
  private void linkExclusively(Path draft) throws IOException {
    try {
      Files.createLink(noticeFile, draft);
    } catch (IOException | UnsupportedOperationException takenOrNoLinks) {
      Files.move(draft, noticeFile);
    }
  }
}
