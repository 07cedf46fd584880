package io.ccl.backend.cpu.transport;

import io.ccl.CclException;
import io.ccl.spi.Group;
import io.ccl.spi.RankTransport;

/** Opens the transport between ranks of one host. */
public final class MemoryTransports {
  private MemoryTransports() {}

  public static RankTransport connect(Group group, SharedHeap heap, boolean mayLend) {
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
            ? new FileSetup(group, heap, mayLend).open()
            : new ThreadFabric(hub, group.rank());
    return new LinkTransport(fabric, group.size());
  }
}
