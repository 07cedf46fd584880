package io.ccl;

import io.ccl.internal.Buffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Compares the ranks' copies of a state, and mends them. A communicator's successors share one,
 * because a rank must remember across a failure that its copy is only half written.
 */
final class Replicas {
  // What each rank tells the others.
  private static final int LAYOUT = 0;
  private static final int CONTENTS = 1;
  private static final int STEP = 2;
  private static final int IS_PARTIAL = 3;
  private static final int FIELDS = 4;

  /** Ranks that move nothing wait in a barrier, which must not time out in a long transfer. */
  private static final int CHUNKS_PER_BARRIER = 256;

  private static final int MOST_BUFFERS_SHOWN = 5;

  /** The layouts of the states that a failed call has begun to overwrite. */
  private final Set<Long> partial = new HashSet<>();

  long synchronize(Communicator world, long step, List<DeviceBuffer<?>> buffers) {
    List<Buffer<?>> checked = new ArrayList<>();
    buffers.forEach(buffer -> checked.add(Buffer.of(buffer, "a buffer")));
    checked.forEach(buffer -> buffer.checkUsable(true));
    if (Buffer.anyOverlap(checked)) {
      throw new IllegalArgumentException("synchronizeState: two of the buffers overlap");
    }
    StateHashes own = new StateHashes(buffers);
    long[] all = exchange(world, "synchronizeState", own, step, buffers);
    List<Integer> complete =
        IntStream.range(0, world.size())
            .filter(rank -> all[rank * FIELDS + IS_PARTIAL] == 0)
            .boxed()
            .toList();
    if (complete.isEmpty()) {
      throw new CclException(
          "synchronizeState: every rank that had a whole state was lost while the others were"
              + " copying it; start again from a checkpoint");
    }
    long newest =
        complete.stream().mapToLong(rank -> all[rank * FIELDS + STEP]).max().orElseThrow();
    List<Integer> sources =
        largest(
            groups(
                complete.stream().filter(rank -> all[rank * FIELDS + STEP] == newest).toList(),
                rank -> all[rank * FIELDS + CONTENTS]));
    long wanted = all[sources.getFirst() * FIELDS + CONTENTS];
    if (IntStream.range(0, world.size())
        .anyMatch(rank -> all[rank * FIELDS + CONTENTS] != wanted)) {
      transfer(world, own, sources);
    }
    partial.remove(own.layout);
    return newest;
  }

  private void transfer(Communicator world, StateHashes own, List<Integer> sources) {
    long[] wanted = own.ofChunks.clone();
    world.broadcast(wanted, sources.getFirst());
    BitSet lacking = new BitSet();
    for (int chunk = 0; chunk < wanted.length; chunk++) {
      lacking.set(chunk, wanted[chunk] != own.ofChunks[chunk]);
    }
    List<BitSet> needs =
        world.allGatherBytes(lacking.toByteArray()).stream().map(BitSet::valueOf).toList();
    // The program may have messages pending with any tag, so these need their own communicator.
    try (Communicator mover = world.duplicateFor("synchronizeState")) {
      if (!lacking.isEmpty()) {
        partial.add(own.layout);
      }
      // All ranks go through the transfers in one order, so blocking calls cannot deadlock.
      for (int chunk = 0; chunk < wanted.length; chunk++) {
        for (int rank = 0; rank < needs.size(); rank++) {
          int source = sources.get((chunk + rank) % sources.size());
          if (needs.get(rank).get(chunk) && source == mover.rank()) {
            mover.send(own.chunks.get(chunk), rank, chunk);
          } else if (needs.get(rank).get(chunk) && rank == mover.rank()) {
            mover.receive(own.chunks.get(chunk), source, chunk);
          }
        }
        if ((chunk + 1) % CHUNKS_PER_BARRIER == 0 || chunk + 1 == wanted.length) {
          mover.barrier();
        }
      }
    } catch (RuntimeException e) {
      world.abort("synchronizeState failed: " + e.getMessage());
      throw e;
    }
  }

  void check(Communicator world, List<DeviceBuffer<?>> buffers) {
    StateHashes own = new StateHashes(buffers);
    long[] all = exchange(world, "checkReplicas", own, 0, buffers);
    List<Integer> ranks = IntStream.range(0, world.size()).boxed().toList();
    if (groups(ranks, rank -> all[rank * FIELDS + CONTENTS]).size() == 1) {
      return;
    }
    int count = buffers.size();
    long[] hashes = new long[count * world.size()];
    world.allGather(DeviceBuffer.wrap(own.ofBuffers), DeviceBuffer.wrap(hashes));
    StringJoiner text = new StringJoiner("; ", "replicas differ: ", "");
    int differing = 0;
    for (int i = 0; i < count; i++) {
      int index = i;
      Map<Long, List<Integer>> groups = groups(ranks, rank -> hashes[rank * count + index]);
      if (groups.size() > 1 && differing++ < MOST_BUFFERS_SHOWN) {
        List<Integer> usual = largest(groups);
        List<Integer> others = ranks.stream().filter(rank -> !usual.contains(rank)).toList();
        text.add(
            "buffer %d (%s) on ranks %s is not as on ranks %s"
                .formatted(i, describe(buffers.get(i)), others, usual));
      }
    }
    if (differing > MOST_BUFFERS_SHOWN) {
      text.add("and " + (differing - MOST_BUFFERS_SHOWN) + " more buffers");
    }
    throw new MismatchException(text + ". synchronizeState makes them equal again");
  }

  /** Returns every rank's fields, or throws on all ranks if their lists of buffers differ. */
  private long[] exchange(
      Communicator world,
      String method,
      StateHashes own,
      long step,
      List<DeviceBuffer<?>> buffers) {
    long[] fields = {own.layout, own.whole, step, partial.contains(own.layout) ? 1 : 0};
    long[] all = new long[FIELDS * world.size()];
    world.allGather(DeviceBuffer.wrap(fields), DeviceBuffer.wrap(all));
    for (int rank = 1; rank < world.size(); rank++) {
      if (all[rank * FIELDS + LAYOUT] != all[LAYOUT]) {
        throw new MismatchException(method + ": " + layoutDifference(world, rank, buffers));
      }
    }
    return all;
  }

  private static String layoutDifference(
      Communicator world, int other, List<DeviceBuffer<?>> buffers) {
    byte[] own =
        String.join("\n", buffers.stream().map(Replicas::describe).toList())
            .getBytes(StandardCharsets.UTF_8);
    List<String> first =
        new String(world.broadcastBytes(own, 0), StandardCharsets.UTF_8).lines().toList();
    List<String> second =
        new String(world.broadcastBytes(own, other), StandardCharsets.UTF_8).lines().toList();
    for (int i = 0; i < Math.min(first.size(), second.size()); i++) {
      if (!first.get(i).equals(second.get(i))) {
        return "buffer %d has %s on rank 0 but %s on rank %d"
            .formatted(i, first.get(i), second.get(i), other);
      }
    }
    return "rank 0 lists %d buffers but rank %d lists %d"
        .formatted(first.size(), other, second.size());
  }

  private static String describe(DeviceBuffer<?> buffer) {
    return buffer.count() + " " + buffer.type();
  }

  private static Map<Long, List<Integer>> groups(List<Integer> ranks, IntFunction<Long> hash) {
    Map<Long, List<Integer>> groups = new LinkedHashMap<>();
    ranks.forEach(
        rank -> groups.computeIfAbsent(hash.apply(rank), _ -> new ArrayList<>()).add(rank));
    return groups;
  }

  /** Returns the largest group, and of equal ones that with the lowest rank. */
  private static List<Integer> largest(Map<Long, List<Integer>> groups) {
    return groups.values().stream()
        .min(
            Comparator.<List<Integer>>comparingInt(group -> -group.size())
                .thenComparing(List::getFirst))
        .orElseThrow();
  }
}
