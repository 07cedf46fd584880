package io.ccl.stress.chaos;

import io.ccl.stress.rank.ChaosRank;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The JVMs on each host. One is started when it is first needed, and again after it is killed. */
final class WorkerPool implements AutoCloseable {
  private final List<String> jvmFlags;
  private final Map<Integer, List<Worker>> byHost = new HashMap<>();

  WorkerPool(List<String> jvmFlags) {
    this.jvmFlags = jvmFlags;
  }

  /** Returns a worker of its own for each entry, on the host that the entry names. */
  List<Worker> take(List<Integer> hosts) {
    List<Worker> taken = new ArrayList<>();
    for (int host : hosts) {
      List<Worker> there = byHost.computeIfAbsent(host, _ -> new ArrayList<>());
      there.removeIf(Worker::wasKilled);
      if (taken.containsAll(there)) {
        there.add(new Worker(host, jvmFlags, ChaosRank.class, List.of()));
      }
      Worker worker = there.stream().filter(w -> !taken.contains(w)).findFirst().orElseThrow();
      worker.clear();
      taken.add(worker);
    }
    return taken;
  }

  /** Kills all workers. The pool can be used again. */
  @Override
  public void close() {
    byHost.values().forEach(workers -> workers.forEach(Worker::kill));
    byHost.clear();
  }
}
