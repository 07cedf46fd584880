package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.spi.Collective;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Long collectives that go a chunk at a time and report their progress, from {@link
 * Communicator#chunked}. They are blocking. All ranks pass the same chunk size.
 *
 * <p>Ranks first compare their arguments. If those differ, all get a {@link MismatchException}
 * before any data moves, and the communicator stays usable.
 */
public final class ChunkedCalls {
  /** Is told how far a call has got on this rank. */
  @FunctionalInterface
  public interface ProgressListener {
    /**
     * Is called on the calling thread: once before any data moves, and then after each chunk. Its
     * time counts towards the other ranks' timeout. If it throws, the communicator is aborted and
     * the call throws the same exception.
     *
     * @param done how many elements, from the start of the buffer, hold their final values
     */
    void onProgress(long done, long total);
  }

  private static final int NO_ROOT = -1;

  private final Communicator world;
  private final Arguments arguments;
  private final long chunkBytes;
  private final ProgressListener listener;

  ChunkedCalls(
      Communicator world, Arguments arguments, long chunkBytes, ProgressListener listener) {
    if (chunkBytes < 1) {
      throw new IllegalArgumentException("chunkBytes is " + chunkBytes + ", but must be positive");
    }
    this.world = world;
    this.arguments = arguments;
    this.chunkBytes = chunkBytes;
    this.listener = Objects.requireNonNull(listener, "listener");
  }

  /** Copies the root's buffer to all ranks. */
  public <T> void broadcast(DeviceBuffer<T> data, int root) {
    broadcast(data, root, 0);
  }

  /**
   * Resumes a broadcast from the least that any rank but the root holds. ccl does not check that
   * the elements before that point are the root's; {@link Communicator#checkReplicas} can.
   *
   * @param held how many elements this rank already has, such as the last {@code done} that a
   *     failed call reported; 0 on a newcomer. The root's is ignored
   */
  public <T> void broadcast(DeviceBuffer<T> data, int root, long held) {
    arguments.rank(root, "root");
    if (held < 0 || held > Objects.requireNonNull(data, "data").count()) {
      throw new IllegalArgumentException(
          "held is " + held + ", but must be from 0 to the buffer's " + data.count());
    }
    run(
        data,
        root,
        world.rank() == root ? data.count() : held,
        1,
        chunk -> world.broadcast(chunk, root));
  }

  /** Reduces in place. The bits are those of one {@code allReduce} for each chunk. */
  public <T> void allReduce(DeviceBuffer<T> data, ReduceOp op) {
    arguments.operator(Collective.ALL_REDUCE, op, Buffer.of(data, "data"));
    run(data, NO_ROOT, 0, op.recordLength(), chunk -> world.allReduce(chunk, op));
  }

  private <T> void run(
      DeviceBuffer<T> data, int root, long held, int unit, Consumer<DeviceBuffer<T>> call) {
    long total = data.count();
    long chunk = Math.max(1, chunkBytes / data.type().byteSize() / unit) * unit;
    long done = agree(total, root, held);
    report(done, total);
    while (done < total) {
      long length = Math.min(chunk, total - done);
      call.accept(data.slice(done, length));
      done += length;
      report(done, total);
    }
  }

  /** Returns the least that any rank holds. */
  private long agree(long total, int root, long held) {
    String[] names = {"count", "chunk size", "root"};
    long[] least = {total, -total, chunkBytes, -chunkBytes, root, -root, held};
    world.allReduce(least, ReduceOp.MIN);
    for (int i = 0; i < names.length; i++) {
      if (least[2 * i] != -least[2 * i + 1]) {
        throw new MismatchException(
            "chunked call: the %s is %d on some ranks and %d on others: give all the same"
                .formatted(names[i], least[2 * i], -least[2 * i + 1]));
      }
    }
    return least[least.length - 1];
  }

  private void report(long done, long total) {
    try {
      listener.onProgress(done, total);
    } catch (Throwable e) {
      world.abort("its progress listener threw " + e);
      throw e;
    }
  }
}
