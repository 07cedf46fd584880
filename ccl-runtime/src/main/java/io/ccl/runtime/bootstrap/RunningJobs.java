package io.ccl.runtime.bootstrap;

import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The rendezvous of a job that has formed, at which guests find its ranks. It depends on no one
 * rank. In a directory, every rank keeps a file with its address. At a {@code host:port}, one rank
 * of each host listens, and another takes over when that one ends.
 */
public final class RunningJobs {
  private static final String PREFIX = "ccl-member-";

  /** How many of a directory's ranks a guest tries at once. */
  private static final int MOST_FOUND = 32;

  private final Settings settings;
  private final ProcessInfo self;
  private final List<PortDiscovery> ports;
  private final @Nullable Path directory;
  private @Nullable DirectoryDiscovery ownFile;

  private RunningJobs(Settings settings, ProcessInfo self, String place) {
    this.settings = settings;
    this.self = self;
    boolean isPort = PortDiscovery.isHostAndPort(place);
    this.ports =
        isPort ? PortDiscovery.parseAll(place, settings.text("token"), settings) : List.of();
    try {
      this.directory = isPort ? null : Path.of(place);
    } catch (InvalidPathException e) {
      throw settings.invalid("rendezvous", "host:port or a directory");
    }
  }

  /** Returns nothing unless both the rendezvous and the token are set. */
  public static Optional<RunningJobs> at(Settings settings, ProcessInfo self) {
    return settings
        .text("token")
        .flatMap(_ -> settings.text("rendezvous"))
        .map(place -> new RunningJobs(settings, self, place));
  }

  /** Returns the addresses of which a rank should listen on one. */
  public List<InetSocketAddress> listeningAddresses() throws IOException {
    List<InetSocketAddress> addresses = new ArrayList<>();
    for (PortDiscovery port : ports) {
      addresses.add(port.listeningAddress());
    }
    return addresses;
  }

  /** Writes this rank's file, if the rendezvous is a directory. */
  public void publish(long job, Roster.Member own) throws IOException {
    if (directory != null) {
      Files.createDirectories(directory);
      InetSocketAddress address = own.entry().address();
      ownFile = file(directory, prefix(job) + own.jobRank());
      ownFile.publish(
          new Announcement(self, List.of(address.getAddress()), address.getPort(), Hmac.random()),
          true);
    }
  }

  /** Deletes the files of this job's lost ranks, and of other jobs' dead processes on this host. */
  public void deleteStaleFiles(long job, IntPredicate isMember) throws IOException {
    String prefix = prefix(job);
    for (Path path : files()) {
      String name = path.getFileName().toString();
      boolean stale =
          name.matches(prefix + "[0-9]{1,7}")
              ? !isMember.test(Integer.parseInt(name.substring(prefix.length())))
              : read(path)
                  .filter(
                      it ->
                          it.isFromNetworkOf(self)
                              && ProcessHandle.of(it.process().pid()).isEmpty())
                  .isPresent();
      if (stale) {
        Files.deleteIfExists(path);
      }
    }
  }

  /** Deletes this rank's file. */
  public void withdraw() {
    if (ownFile != null) {
      ownFile.close();
    }
  }

  /**
   * Returns some addresses at which ranks may be listening.
   *
   * @throws IOException with the reason, if there are none
   */
  List<InetSocketAddress> find() throws IOException {
    List<InetSocketAddress> found = new ArrayList<>();
    String reason = "no running rank has written a file there";
    for (PortDiscovery port : ports) {
      try {
        found.addAll(port.find().addresses());
      } catch (IOException e) {
        reason = "its name does not resolve";
      }
    }
    List<Path> files = files();
    Collections.shuffle(files);
    for (int i = 0; i < files.size() && found.size() < MOST_FOUND; i++) {
      Announcement rank = read(files.get(i)).orElse(null);
      if (rank == null || rank.addresses().isEmpty()) {
        continue;
      }
      if (rank.isFromNetworkOf(self) || !rank.addresses().getFirst().isLoopbackAddress()) {
        found.add(new InetSocketAddress(rank.addresses().getFirst(), rank.port()));
      } else {
        reason = "its ranks listen on another host's loopback; start it with CCL_INTERFACE set";
      }
    }
    if (found.isEmpty()) {
      throw new IOException(reason);
    }
    return found;
  }

  String describe() {
    return directory != null ? "in " + directory : "at " + settings.text("rendezvous").orElse("");
  }

  private List<Path> files() throws IOException {
    List<Path> files = new ArrayList<>();
    if (directory != null) {
      try (DirectoryStream<Path> listing = Files.newDirectoryStream(directory, PREFIX + "*")) {
        listing.forEach(files::add);
      } catch (NoSuchFileException notYet) {
        // The job makes the directory.
      }
    }
    return files;
  }

  private Optional<Announcement> read(Path path) {
    try {
      return Optional.of(DirectoryDiscovery.read(path));
    } catch (IOException goneOrForeign) {
      return Optional.empty();
    }
  }

  private DirectoryDiscovery file(Path parent, String name) {
    return new DirectoryDiscovery(parent, name, self, settings.text("token"), settings);
  }

  private static String prefix(long job) {
    return PREFIX + Long.toHexString(job) + "-";
  }
}
