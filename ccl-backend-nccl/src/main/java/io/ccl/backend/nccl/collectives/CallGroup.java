package io.ccl.backend.nccl.collectives;

import io.ccl.backend.nccl.cuda.StreamOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Several collectives, each of one piece, as one NCCL group. */
final class CallGroup implements NcclOperation {
  private final NcclComm communicator;
  private final Supplier<CollectiveCall> newCall;

  // Reused from group to group. The first `count` belong to this one.
  private final List<CollectiveCall> calls = new ArrayList<>();
  private final Runnable issueCalls = this::issueCalls;
  private final Runnable issueGroup;
  private int count;
  private boolean launched;

  CallGroup(NcclComm communicator, Supplier<CollectiveCall> newCall) {
    this.communicator = communicator;
    this.newCall = newCall;
    this.issueGroup = () -> communicator.nccl.group(issueCalls);
  }

  /** Adds a call, which the caller then describes and binds. */
  CollectiveCall add() {
    if (count == calls.size()) {
      calls.add(newCall.get());
    }
    return calls.get(count++);
  }

  @Override
  public boolean hasMore() {
    return !launched;
  }

  @Override
  public boolean isStaged() {
    for (int i = 0; i < count; i++) {
      if (calls.get(i).isStaged()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public @Nullable StreamOrder order() {
    return null;
  }

  @Override
  public void launch(long stream) {
    launched = true;
    for (int i = 0; i < count; i++) {
      calls.get(i).stage(stream);
    }
    communicator.rank.queue().synchronize();
    communicator.issue(issueGroup);
  }

  @Override
  public void collect() {
    for (int i = 0; i < count; i++) {
      calls.get(i).collect();
    }
  }

  @Override
  public void release() {
    for (int i = 0; i < count; i++) {
      calls.get(i).release();
    }
    count = 0;
    launched = false;
  }

  private void issueCalls() {
    for (int i = 0; i < count; i++) {
      calls.get(i).issuePiece();
    }
  }
}
