package io.ccl.backend.cpu.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.ccl.CclException;
import io.ccl.spi.Group;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Has rank 0 make a communicator's file, and all ranks map it. The file is nameless from the start
 * if peers can open rank 0's descriptors. Where they cannot, as in containers that share a
 * directory but no process ids, it has a name until all have mapped it, and buffers are copied, not
 * lent.
 */
final class FileSetup {
  /** What each rank tells the others. Only rank 0's descriptor, size and name mean anything. */
  private record Card(long pid, long heapId, int descriptor, int bulk, String name) {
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

    static Card decode(byte[] bytes) {
      ByteBuffer in = ByteBuffer.wrap(bytes);
      return new Card(
          in.getLong(), in.getLong(), in.getInt(), in.getInt(), UTF_8.decode(in).toString());
    }
  }

  private final Group group;
  private final SharedHeap heap;
  private final boolean mayLend;
  private final Path directory;
  private String problem = "";

  FileSetup(Group group, SharedHeap heap, boolean mayLend) {
    this.mayLend = mayLend;
    this.group = group;
    this.heap = heap;
    this.directory = heap.directory();
  }

  ProcessFabric open() {
    ProcessFabric fabric = attempt(true);
    fabric = fabric == null ? attempt(false) : fabric;
    if (fabric == null) {
      throw new CclException(
          problem + ". Set CCL_SHM_DIR to a directory with room that all ranks of the host share");
    }
    return fabric;
  }

  private @Nullable ProcessFabric attempt(boolean nameless) {
    String name = heap.newName();
    Path path = directory.resolve(name);
    int bulk = group.rank() == 0 ? fit().sizes().bulk() : 0;
    try (FileChannel made = group.rank() == 0 ? SharedFile.create(path, nameless) : null) {
      int descriptor =
          made != null && nameless ? SharedFile.descriptor(name, Set.of()).orElse(-1) : -1;
      List<Card> cards = new ArrayList<>();
      for (byte[] card :
          group.allGather(
              new Card(ProcessHandle.current().pid(), heap.id(), descriptor, bulk, name)
                  .encode())) {
        cards.add(Card.decode(card));
      }
      return map(cards, made, nameless);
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

  @SuppressWarnings("MustBeClosedChecker") // The fabric closes the arena.
  private @Nullable ProcessFabric map(
      List<Card> cards, @Nullable FileChannel made, boolean nameless) {
    Card maker = cards.getFirst();
    FileLayout layout = new FileLayout(group.size(), new LinkSizes(maker.bulk));
    Arena arena = Arena.ofShared();
    ProcessFabric fabric = null;
    try {
      MemorySegment file = null;
      String own = "";
      try (FileChannel opened = made != null ? null : openPeers(maker, nameless)) {
        FileChannel channel = made != null ? made : Objects.requireNonNull(opened);
        SharedFile.reserve(channel, group.rank() * layout.shareBytes(), layout.shareBytes());
        file = channel.map(FileChannel.MapMode.READ_WRITE, 0, layout.byteSize(), arena);
      } catch (IOException e) {
        own =
            "cannot map %d bytes of shared memory in %s, which has %d free (%s)"
                .formatted(layout.byteSize(), directory, SharedFile.freeBytes(directory), e);
      }
      problem =
          group.allGather(own.getBytes(UTF_8)).stream()
              .filter(text -> text.length > 0)
              .findFirst()
              .map(text -> "a rank " + new String(text, UTF_8))
              .orElse("");
      if (file != null && problem.isEmpty()) {
        boolean lends = nameless && mayLend;
        if (lends) {
          heap.gainReaders();
        }
        List<PeerHeap> heaps =
            cards.stream().map(card -> new PeerHeap(card.pid, card.heapId)).toList();
        fabric = new ProcessFabric(group.rank(), layout, arena, file, lends ? heap : null, heaps);
      }
      return fabric;
    } finally {
      if (fabric == null) {
        arena.close();
      }
    }
  }

  private FileChannel openPeers(Card maker, boolean nameless) throws IOException {
    return nameless
        ? SharedFile.open(maker.pid, maker.descriptor, maker.name, READ, WRITE)
        : FileChannel.open(directory.resolve(maker.name), READ, WRITE);
  }
}
