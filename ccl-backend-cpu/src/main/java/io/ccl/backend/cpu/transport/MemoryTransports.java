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
    ThreadLinkMemory.Hub hub =
        group.size() == 1
            ? new ThreadLinkMemory.Hub(1)
            : group
                .shared(ThreadLinkMemory.Hub.class, () -> new ThreadLinkMemory.Hub(group.size()))
                .orElse(null);
    LinkMemory fabric =
        hub == null
            ? new FileSetup(group, heap, mayLend).open()
            : new ThreadLinkMemory(hub, group.rank());
    return new LinkTransport(fabric, group.size());
  }
}
