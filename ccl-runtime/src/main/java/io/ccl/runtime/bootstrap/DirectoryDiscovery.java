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
 * Discovery through a shared directory. Rank 0 writes its {@link Announcement} to a file that only
 * its user can read, and listens on loopback. A rank on another host creates a request file, which
 * makes rank 0 listen on all interfaces and announce its external addresses.
 */
final class DirectoryDiscovery implements Discovery {
  private static final int MAX_FILE_BYTES = 64 * 1024;
  private static final int PROBE_MILLIS = 500;

  private final Path directory;
  private final Path file;
  private final Path requestFile;
  private final ProcessInfo self;
  private final Optional<String> token;
  private final Settings settings;
  private @Nullable Announcement published;
  private boolean listensExternally;
  private boolean requested;

  /** The name tells apart the jobs that share the directory. */
  DirectoryDiscovery(
      Path directory, String name, ProcessInfo self, Optional<String> token, Settings settings) {
    this.directory = directory;
    this.file = directory.resolve(name);
    this.requestFile = directory.resolve(name + ".remote");
    this.self = self;
    this.token = token;
    this.settings = settings;
    if (Files.exists(directory) && !Files.isDirectory(directory)) {
      throw settings.invalid("rendezvous", "host:port or a directory, and this is a file");
    }
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    Files.createDirectories(directory);
    if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
      deleteStaleFile();
    }
    InetAddress loopback = Addresses.loopback();
    ServerSocketChannel socket = Addresses.listen(loopback, settings);
    Announcement announcement =
        new Announcement(self, List.of(loopback), socket.socket().getLocalPort(), Hmac.random());
    Endpoint endpoint = announcement.endpoint(self, token);
    reactor.listen(socket, endpoint.key());
    try {
      publish(announcement, false);
    } catch (FileAlreadyExistsException e) {
      throw alreadyInUse(read());
    }
    return endpoint;
  }

  @Override
  public void poll(ControlReactor reactor) throws IOException {
    Announcement announcement = published;
    if (announcement != null && !listensExternally && Files.exists(requestFile)) {
      listensExternally = true;
      reactor.stopListening();
      ServerSocketChannel socket = Addresses.listen(Addresses.wildcard(), settings);
      reactor.listen(socket, announcement.endpoint(self, token).key());
      int port = socket.socket().getLocalPort();
      publish(
          new Announcement(self, announcement.addresses(), port, announcement.salt())
              .withExternal(settings),
          true);
    }
  }

  @Override
  public Endpoint find() throws IOException {
    Announcement announcement;
    try {
      announcement = read();
    } catch (NoSuchFileException e) {
      throw new IOException("it has not written " + file, e);
    } catch (ProtocolException e) {
      throw new IOException(file + " is of no use: " + e.getMessage(), e);
    }
    Endpoint endpoint = announcement.endpoint(self, token);
    if (endpoint.addresses().isEmpty()) {
      Files.newOutputStream(requestFile, StandardOpenOption.CREATE, LinkOption.NOFOLLOW_LINKS)
          .close();
      requested = true;
      throw new IOException(
          "it ("
              + announcement.process().whereabouts()
              + ") has given no address that this host can use");
    }
    return endpoint;
  }

  @Override
  public boolean mayBeStale() {
    return true;
  }

  @Override
  public String describe() {
    return "in " + directory;
  }

  @Override
  public void close() {
    try {
      if (requested || listensExternally) {
        Files.deleteIfExists(requestFile);
      }
      if (published != null && Arrays.equals(read().salt(), published.salt())) {
        Files.delete(file);
      }
    } catch (IOException ignored) {
      // A crash would leave the same files, and the next run deletes them.
    }
    requested = false;
    listensExternally = false;
    published = null;
  }

  boolean isPublished() {
    return Files.exists(file);
  }

  /** Returns the announcement that this rank has written. Call it after {@link #open}. */
  Announcement published() {
    return Objects.requireNonNull(published);
  }

  private void deleteStaleFile() throws IOException {
    try {
      Announcement old = read();
      if (isListening(old)) {
        throw alreadyInUse(old);
      }
    } catch (ProtocolException | NoSuchFileException useless) {
      // The file is malformed or gone, so no job is using it.
    }
    Files.deleteIfExists(file);
    Files.deleteIfExists(requestFile);
  }

  private boolean isListening(Announcement announcement) throws IOException {
    if (announcement.isFromNetworkOf(self)
        && ProcessHandle.of(announcement.process().pid()).isEmpty()) {
      return false;
    }
    for (InetSocketAddress address : announcement.endpoint(self, token).addresses()) {
      try (Socket probe = new Socket()) {
        probe.connect(address, PROBE_MILLIS);
        return true;
      } catch (IOException notThere) {
        // Another of its addresses may lead there.
      }
    }
    return false;
  }

  private CclException alreadyInUse(Announcement other) {
    return new CclException(
        ("another " + other.process().asRank(0) + " is waiting for its ranks " + describe())
            + "; give each job its own directory in CCL_RENDEZVOUS, and each process its own"
            + " CCL_RANK");
  }

  Announcement read() throws IOException {
    return read(file);
  }

  static Announcement read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return Announcement.parse(in.readNBytes(MAX_FILE_BYTES));
    }
  }

  void publish(Announcement announcement, boolean replace) throws IOException {
    Path temporary = directory.resolve(".ccl-" + HexFormat.of().formatHex(Hmac.random(), 0, 8));
    if (directory.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rw-------");
      Files.createFile(temporary, PosixFilePermissions.asFileAttribute(ownerOnly));
    }
    try {
      Files.write(temporary, announcement.toBytes());
      if (replace) {
        Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
      } else {
        linkExclusively(temporary);
      }
      published = announcement;
    } finally {
      Files.deleteIfExists(temporary);
    }
  }

  /** Creating a hard link is atomic, so if two jobs publish at once, only one succeeds. */
  private void linkExclusively(Path temporary) throws IOException {
    try {
      Files.createLink(file, temporary);
    } catch (IOException | UnsupportedOperationException takenOrNoLinks) {
      Files.move(temporary, file);
    }
  }
}
