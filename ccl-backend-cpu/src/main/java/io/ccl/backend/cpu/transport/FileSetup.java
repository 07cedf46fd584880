package io.ccl.backend.cpu.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.ccl.CclException;
import io.ccl.backend.cpu.system.DescriptorRetry;
import io.ccl.spi.Group;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Creates a communicator's shared file, and has all ranks map it.
 *
 * <p>Each rank creates an empty, unlinked file and tries to open the other ranks' files through
 * {@code /proc/PID/fd}. That shows which ranks can use whose buffers in place. Access need not be
 * mutual: root can open a user's files, but not the reverse. The first file that all ranks can open
 * becomes the communicator's.
 *
 * <p>If there is none, as in containers that share a directory but not process ids, rank 0 creates
 * a file that keeps its name until all ranks have mapped it. Buffers are then copied, not lent.
 */
final class FileSetup {
  private static final int NO_DESCRIPTOR = -1;

  /** What each rank tells the others about its file. Only rank 0's {@code bulk} is used. */
  private record RankInfo(long pid, long heapId, int descriptor, int bulk, String name) {
    byte[] encode() {
      byte[] text = name.getBytes(UTF_8);
      return ByteBuffer.allocate(24 + text.length)
          .putLong(pid)
          .putLong(heapId)
          .putInt(descriptor)
          .putInt(bulk)
          .put(text)
          .array();
    }

    static RankInfo decode(byte[] bytes) {
      ByteBuffer in = ByteBuffer.wrap(bytes);
      return new RankInfo(
          in.getLong(), in.getLong(), in.getInt(), in.getInt(), UTF_8.decode(in).toString());
    }
  }

  /**
   * One rank's result: whose files it can open, and why it failed to map the chosen one (empty if
   * it did not).
   */
  private record Report(BitSet opens, String problem) {
    byte[] encode() {
      byte[] bits = opens.toByteArray();
      byte[] text = problem.getBytes(UTF_8);
      return ByteBuffer.allocate(4 + bits.length + text.length)
          .putInt(bits.length)
          .put(bits)
          .put(text)
          .array();
    }

    static Report decode(byte[] bytes) {
      ByteBuffer in = ByteBuffer.wrap(bytes);
      byte[] bits = new byte[in.getInt()];
      in.get(bits);
      return new Report(BitSet.valueOf(bits), UTF_8.decode(in).toString());
    }
  }

  private interface Opener<T> {
    T open() throws IOException;
  }

  private final Group group;
  private final SharedHeap heap;
  private final boolean mayLend;
  private final Path directory;
  private final DescriptorRetry retry;
  private List<Report> reports = List.of();

  FileSetup(Group group, SharedHeap heap, boolean mayLend) {
    this.mayLend = mayLend;
    this.group = group;
    this.heap = heap;
    this.directory = heap.directory();
    this.retry = heap.newRetry();
  }

  ProcessLinkMemory open() {
    ProcessLinkMemory linkMemory = attempt(true);
    linkMemory = linkMemory == null ? attempt(false) : linkMemory;
    if (linkMemory == null) {
      throw new CclException(
          problem()
              + ". Set CCL_SHM_DIR to a directory with room that all ranks of the host share");
    }
    return linkMemory;
  }

  private @Nullable ProcessLinkMemory attempt(boolean nameless) {
    String name = heap.newName();
    Path path = directory.resolve(name);
    int bulk = group.rank() == 0 ? fit().sizes().bulk() : 0;
    try (FileChannel made = create(path, nameless)) {
      int descriptor =
          made != null && nameless
              ? withRetry(() -> heap.descriptorOf(name)).orElse(NO_DESCRIPTOR)
              : NO_DESCRIPTOR;
      RankInfo own = new RankInfo(ProcessHandle.current().pid(), heap.id(), descriptor, bulk, name);
      List<RankInfo> infos = group.allGather(own.encode()).stream().map(RankInfo::decode).toList();
      BitSet opens = new BitSet();
      for (int rank = 0; rank < infos.size(); rank++) {
        RankInfo info = infos.get(rank);
        opens.set(
            rank, info.descriptor != NO_DESCRIPTOR && (rank == group.rank() || canOpen(info)));
      }
      // All ranks can nearly always open rank 0's file, so trying it at once saves an all-gather.
      ProcessLinkMemory linkMemory = map(infos, 0, made, opens, nameless);
      int owner = linkMemory == null ? firstThatAllOpen() : 0;
      return owner == 0 ? linkMemory : map(infos, owner, made, opens, nameless);
    } catch (IOException e) {
      throw new CclException(
          "cannot make shared memory in "
              + directory
              + " ("
              + e
              + "): set CCL_SHM_DIR to a writable directory",
          e);
    } finally {
      if (group.rank() == 0 && !nameless) {
        path.toFile().delete();
      }
    }
  }

  private @Nullable FileChannel create(Path path, boolean nameless) throws IOException {
    if (group.rank() == 0) {
      return withRetry(() -> SharedFile.create(path, nameless));
    }
    try {
      return nameless ? withRetry(() -> SharedFile.create(path, true)) : null;
    } catch (IOException notWritable) {
      return null; // This rank cannot create shared buffers either, so it has none to lend.
    }
  }

  private FileLayout fit() {
    long free = SharedFile.freeBytes(directory);
    FileLayout layout = FileLayout.fitting(group.size(), free);
    if (layout.byteSize() > free && Files.isDirectory(directory)) {
      throw new CclException(
          "%d ranks need %d bytes of shared memory, but %s has %d free: enlarge it (in Docker, --shm-size), or set CCL_SHM_DIR"
              .formatted(group.size(), layout.byteSize(), directory, free));
    }
    return layout;
  }

  private boolean canOpen(RankInfo info) {
    try {
      openPeers(info, true).close();
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** Returns the first rank whose file all ranks can open, or 0 if there is none. */
  private int firstThatAllOpen() {
    return IntStream.range(0, group.size())
        .filter(rank -> reports.stream().allMatch(report -> report.opens.get(rank)))
        .findFirst()
        .orElse(0);
  }

  @SuppressWarnings("MustBeClosedChecker") // The ProcessLinkMemory closes the arena.
  private @Nullable ProcessLinkMemory map(
      List<RankInfo> infos, int owner, @Nullable FileChannel made, BitSet opens, boolean nameless) {
    FileLayout layout = new FileLayout(group.size(), new LinkSizes(infos.getFirst().bulk));
    Arena arena = Arena.ofShared();
    ProcessLinkMemory linkMemory = null;
    try {
      MemorySegment file = null;
      String own = "";
      try (FileChannel opened =
          owner == group.rank() ? null : openPeers(infos.get(owner), nameless)) {
        FileChannel channel = opened != null ? opened : Objects.requireNonNull(made);
        SharedFile.reserve(channel, group.rank() * layout.bytesPerRank(), layout.bytesPerRank());
        file = channel.map(FileChannel.MapMode.READ_WRITE, 0, layout.byteSize(), arena);
      } catch (IOException e) {
        // An interrupt closes the channel. In that case report the interrupt, not the I/O error.
        group.checkAlive();
        own =
            "cannot map %d bytes of shared memory in %s, which has %d free (%s)"
                .formatted(layout.byteSize(), directory, SharedFile.freeBytes(directory), e);
      }
      reports =
          group.allGather(new Report(opens, own).encode()).stream().map(Report::decode).toList();
      if (file != null && problem().isEmpty()) {
        Path named = nameless ? null : directory.resolve(infos.get(owner).name);
        List<PeerHeap> heaps =
            infos.stream()
                .map(info -> new PeerHeap(info.pid, info.heapId, heap.newRetry()))
                .toList();
        linkMemory =
            new ProcessLinkMemory(
                group.rank(), layout, arena, file, named, heap, borrowers(), heaps);
      }
      return linkMemory;
    } finally {
      if (linkMemory == null) {
        arena.close();
      }
    }
  }

  /**
   * Returns the peers that may use this rank's buffers in place. If there are any, enables the
   * shared heap.
   */
  private BitSet borrowers() {
    BitSet borrowers = new BitSet();
    for (int peer = 0; mayLend && peer < group.size(); peer++) {
      if (peer != group.rank() && reports.get(peer).opens.get(group.rank())) {
        borrowers.set(peer);
        heap.enable();
      }
    }
    return borrowers;
  }

  private String problem() {
    return reports.stream()
        .filter(report -> !report.problem.isEmpty())
        .map(report -> "a rank " + report.problem)
        .findFirst()
        .orElse("");
  }

  private FileChannel openPeers(RankInfo owner, boolean nameless) throws IOException {
    return withRetry(
        () ->
            nameless
                ? SharedFile.open(owner.pid, owner.descriptor, owner.name, READ, WRITE)
                : FileChannel.open(directory.resolve(owner.name), READ, WRITE));
  }

  /** Opens a file, retrying while the process is out of descriptors. */
  private <T> T withRetry(Opener<T> opener) throws IOException {
    while (true) {
      try {
        T opened = opener.open();
        retry.reset();
        return opened;
      } catch (IOException e) {
        if (!retry.shouldRetry(e)) {
          throw e;
        }
      }
      retry.pause();
      group.checkAlive();
    }
  }
}
