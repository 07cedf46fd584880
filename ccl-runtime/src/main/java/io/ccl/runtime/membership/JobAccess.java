package io.ccl.runtime.membership;

import io.ccl.CclException;
import io.ccl.runtime.bootstrap.Addresses;
import io.ccl.runtime.bootstrap.RunningJobs;
import io.ccl.runtime.net.Roster;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes a rank of a running job known to those outside it: guests, and its launcher. */
final class JobAccess {
  /**
   * Names a file in which {@code ccl run} wants this rank's address once it is a member, and {@code
   * left} if it leaves on purpose. It is private to the two, and so not named like a setting.
   */
  private static final String LAUNCHER_FILE = "io.ccl.launcher.memberFile";

  private final RankJob job;
  private final @Nullable RunningJobs rendezvous;
  private volatile boolean open;

  /** The rendezvous is null if guests cannot find this job at one. */
  JobAccess(RankJob job, @Nullable RunningJobs rendezvous) {
    this.job = job;
    this.rendezvous = rendezvous;
  }

  String address() {
    return Addresses.describe(job.directory.address(job.rank));
  }

  /** Lets guests find this rank at the rendezvous from now on. A second call costs nothing. */
  void openRendezvous() {
    if (!open && rendezvous != null) {
      open(rendezvous);
    }
  }

  private synchronized void open(RunningJobs place) {
    try {
      if (!open) {
        place.publish(
            job.directory.jobId(), new Roster.Member(job.rank, job.directory.entry(job.rank)));
        List<InetSocketAddress> addresses = place.listeningAddresses();
        try (var _ = job.controlPlane.lock().hold()) {
          job.controlPlane.listenForGuests(addresses);
        }
        open = true;
      }
    } catch (IOException e) {
      throw new CclException("cannot keep CCL_RENDEZVOUS open for newcomers: " + e, e);
    }
  }

  /** Removes what lost ranks have left at the rendezvous, given the members of the new world. */
  void cleanUp(List<Integer> jobRanks) {
    try {
      if (open && rendezvous != null) {
        int next = job.directory.nextJobRank();
        rendezvous.deleteStaleFiles(
            job.directory.jobId(), rank -> rank >= next || jobRanks.contains(rank));
      }
    } catch (IOException leftBehind) {
      // A guest that finds a stale file tries the other ranks.
    }
  }

  synchronized void close() {
    open = true;
    if (rendezvous != null) {
      rendezvous.withdraw();
    }
  }

  static void tellLauncher(String text) {
    String file = System.getProperty(LAUNCHER_FILE);
    try {
      if (file != null) {
        Files.writeString(Path.of(file), text);
      }
    } catch (IOException | InvalidPathException unwritable) {
      // The launcher has ended, and removed its directory.
    }
  }
}
