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
    ThreadLinkMemory.SharedState shared =
        group.size() == 1
            ? new ThreadLinkMemory.SharedState(1)
            : group
                .shared(
                    ThreadLinkMemory.SharedState.class,
                    () -> new ThreadLinkMemory.SharedState(group.size()))
                .orElse(null);
    LinkMemory linkMemory =
        shared == null
            ? new FileSetup(group, heap, mayLend).open()
            : new ThreadLinkMemory(shared, group.rank());
    return new LinkTransport(linkMemory, group.size());
  }
}
