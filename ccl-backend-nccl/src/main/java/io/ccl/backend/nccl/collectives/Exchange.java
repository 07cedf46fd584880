package io.ccl.backend.nccl.collectives;

import io.ccl.backend.nccl.cuda.StreamOrder;
import io.ccl.spi.DeviceMemory;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One round of a schedule, or a message, as one NCCL group of sends and receives. It is never cut
 * into pieces: ranks need not be in the same round, so waiting between pieces could deadlock.
 */
final class Exchange implements NcclOperation {
  private final NcclComm communicator;
  // Reused from round to round. The first `count` belong to this round.
  private final List<Transfer> transfers = new ArrayList<>();
  private final Runnable issueTransfers = this::issueTransfers;
  private final Runnable issueGroup;
  private int count;
  private boolean staged;
  private boolean launched;
  private long stream;

  Exchange(NcclComm communicator) {
    this.communicator = communicator;
    this.issueGroup = () -> communicator.nccl.group(issueTransfers);
  }

  void add(boolean isSend, int peer, DeviceMemory memory, long offset, long bytes) {
    if (count == transfers.size()) {
      transfers.add(new Transfer(new Operand(communicator.rank)));
    }
    Transfer transfer = transfers.get(count++);
    transfer.isSend = isSend;
    transfer.peer = peer;
    transfer.data.set(memory, offset, 1, bytes);
    transfer.bytes = bytes;
    staged |= transfer.data.isStaged();
  }

  @Override
  public boolean hasMore() {
    return !launched;
  }

  @Override
  public boolean isStaged() {
    return staged;
  }

  @Override
  public @Nullable StreamOrder order() {
    StreamOrder order = staged ? null : transfers.getFirst().data.order();
    return order != null && order.isMessage() ? order : null;
  }

  @Override
  public void launch(long stream) {
    this.stream = stream;
    launched = true;
    boolean inOrder = order() != null;
    for (int i = 0; i < count; i++) {
      transfers.get(i).data.select(0, transfers.get(i).bytes, inOrder);
    }
    if (staged) {
      for (int i = 0; i < count; i++) {
        if (transfers.get(i).isSend) {
          transfers.get(i).data.load();
        }
      }
      communicator.rank.queue().synchronize();
    }
    communicator.issue(issueGroup);
  }

  @Override
  public void collect() {
    for (int i = 0; i < count; i++) {
      if (!transfers.get(i).isSend) {
        transfers.get(i).data.store();
      }
    }
  }

  @Override
  public void release() {
    for (int i = 0; i < count; i++) {
      transfers.get(i).data.release();
    }
    count = 0;
    staged = false;
    launched = false;
  }

  private void issueTransfers() {
    for (int i = 0; i < count; i++) {
      Transfer transfer = transfers.get(i);
      long address = transfer.data.address(0);
      long bytes = transfer.bytes;
      if (transfer.isSend) {
        communicator.nccl.send(address, bytes, transfer.peer, communicator.handle(), stream);
      } else {
        communicator.nccl.receive(address, bytes, transfer.peer, communicator.handle(), stream);
      }
    }
  }

  private static final class Transfer {
    final Operand data;
    boolean isSend;
    int peer;
    long bytes;

    Transfer(Operand data) {
      this.data = data;
    }
  }
}
