package io.ccl.backend.cpu.transport;

import io.ccl.CclException;
import io.ccl.spi.Group;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;

/** Opens the transport between ranks of one host. */
public final class MemoryTransports {
  private MemoryTransports() {}

  /** {@code bytes} is a host device of one-byte elements. */
  public static RankTransport connect(
      Group group, SharedHeap heap, RankDevice<?> bytes, boolean mayLend) {
    for (int rank = 1; rank < group.size(); rank++) {
      if (group.host(rank) != group.host(0)) {
        throw new CclException(
            "the cpu backend joins the ranks of one host, but ranks 0 and "
                + rank
                + " are on different hosts: leave CCL_BACKEND unset, or name a network backend");
      }
    }
    ThreadFabric.Hub hub =
        group.size() == 1
            ? new ThreadFabric.Hub(1)
            : group
                .shared(ThreadFabric.Hub.class, () -> new ThreadFabric.Hub(group.size()))
                .orElse(null);
    Fabric fabric =
        hub == null
            ? new FileSetup(group, heap, bytes).open(mayLend)
            : new ThreadFabric(hub, group.rank(), bytes);
    return new RingTransport(fabric, group.size());
  }
}
