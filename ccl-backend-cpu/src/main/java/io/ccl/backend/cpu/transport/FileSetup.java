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

  private interface Opening<T> {
    T open() throws IOException;
  }

  private final Group group;
  private final SharedHeap heap;
  private final boolean mayLend;
  private final Path directory;
  private final DescriptorRetry shortage;
  private List<Report> reports = List.of();

  FileSetup(Group group, SharedHeap heap, boolean mayLend) {
    this.mayLend = mayLend;
    this.group = group;
    this.heap = heap;
    this.directory = heap.directory();
    this.shortage = heap.newShortage();
  }

  ProcessLinkMemory open() {
    ProcessLinkMemory fabric = attempt(true);
    fabric = fabric == null ? attempt(false) : fabric;
    if (fabric == null) {
      throw new CclException(
          problem()
              + ". Set CCL_SHM_DIR to a directory with room that all ranks of the host share");
    }
    return fabric;
  }

  private @Nullable ProcessLinkMemory attempt(boolean nameless) {
    String name = heap.newName();
    Path path = directory.resolve(name);
    int bulk = group.rank() == 0 ? fit().sizes().bulk() : 0;
    try (FileChannel made = create(path, nameless)) {
      int descriptor =
          made != null && nameless
              ? patiently(() -> heap.descriptorOf(name)).orElse(NO_DESCRIPTOR)
              : NO_DESCRIPTOR;
      RankInfo own = new RankInfo(ProcessHandle.current().pid(), heap.id(), descriptor, bulk, name);
      List<RankInfo> cards = group.allGather(own.encode()).stream().map(RankInfo::decode).toList();
      BitSet opens = new BitSet();
      for (int rank = 0; rank < cards.size(); rank++) {
        RankInfo card = cards.get(rank);
        opens.set(
            rank, card.descriptor != NO_DESCRIPTOR && (rank == group.rank() || canOpen(card)));
      }
      // All ranks can nearly always open rank 0's file, so trying it at once saves an all-gather.
      ProcessLinkMemory fabric = map(cards, 0, made, opens, nameless);
      int maker = fabric == null ? firstThatAllOpen() : 0;
      return maker == 0 ? fabric : map(cards, maker, made, opens, nameless);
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
      return patiently(() -> SharedFile.create(path, nameless));
    }
    try {
      return nameless ? patiently(() -> SharedFile.create(path, true)) : null;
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

  private boolean canOpen(RankInfo card) {
    try {
      openPeers(card, true).close();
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
      List<RankInfo> cards, int maker, @Nullable FileChannel made, BitSet opens, boolean nameless) {
    FileLayout layout = new FileLayout(group.size(), new LinkSizes(cards.getFirst().bulk));
    Arena arena = Arena.ofShared();
    ProcessLinkMemory fabric = null;
    try {
      MemorySegment file = null;
      String own = "";
      try (FileChannel opened =
          maker == group.rank() ? null : openPeers(cards.get(maker), nameless)) {
        FileChannel channel = opened != null ? opened : Objects.requireNonNull(made);
        SharedFile.reserve(channel, group.rank() * layout.shareBytes(), layout.shareBytes());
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
        Path named = nameless ? null : directory.resolve(cards.get(maker).name);
        List<PeerHeap> heaps =
            cards.stream()
                .map(card -> new PeerHeap(card.pid, card.heapId, heap.newShortage()))
                .toList();
        fabric =
            new ProcessLinkMemory(
                group.rank(), layout, arena, file, named, heap, borrowers(), heaps);
      }
      return fabric;
    } finally {
      if (fabric == null) {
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
        heap.gainReaders();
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

  private FileChannel openPeers(RankInfo maker, boolean nameless) throws IOException {
    return patiently(
        () ->
            nameless
                ? SharedFile.open(maker.pid, maker.descriptor, maker.name, READ, WRITE)
                : FileChannel.open(directory.resolve(maker.name), READ, WRITE));
  }

  /** Opens a file, retrying while the process is out of descriptors. */
  private <T> T patiently(Opening<T> opening) throws IOException {
    while (true) {
      try {
        T opened = opening.open();
        shortage.end();
        return opened;
      } catch (IOException e) {
        if (!shortage.excuses(e)) {
          throw e;
        }
      }
      shortage.pause();
      group.checkAlive();
    }
  }
}
