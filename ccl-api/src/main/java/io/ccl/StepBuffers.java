package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.MessageBuffers;
import io.ccl.internal.Operation;
import io.ccl.internal.Transfer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The buffers that a prepared step reads and writes, each listed once. */
final class StepBuffers {
  private final Set<Buffer<?>> written = new LinkedHashSet<>();
  private final Set<Buffer<?>> read = new LinkedHashSet<>();

  /** Throws if a message's buffer is used by another call in a way that would be a race. */
  StepBuffers(CallRecorder calls, int rank) {
    for (Operation<?> call : calls.collectives) {
      add(call.in, call.writesInput());
      add(call.out, Operation.writesOutput(call.collective, call.root, rank));
      for (int i = 0; i < call.otherBuffers(); i++) {
        add(call.other(i), call.writesOther(i));
      }
    }
    for (Transfer transfer : calls.transfers) {
      addMessage(transfer.send, false);
      addMessage(transfer.receive, true);
    }
    read.removeAll(written);
  }

  List<Buffer<?>> written() {
    return new ArrayList<>(written);
  }

  List<Buffer<?>> onlyRead() {
    return new ArrayList<>(read);
  }

  private void addMessage(MessageBuffers message, boolean receives) {
    for (int i = 0; i < message.size(); i++) {
      Buffer<?> buffer = message.get(i);
      if (written.stream().anyMatch(buffer::overlap)
          || (receives && read.stream().anyMatch(buffer::overlap))) {
        throw new IllegalArgumentException(
            ("prepare: the buffer of the %s rank %d with tag %d overlaps one that another call of"
                    + " the step uses, and one of the two writes it. A step's messages are in"
                    + " flight during all its other calls: use separate buffers, or two steps")
                .formatted(receives ? "receive from" : "send to", message.peer, message.tag));
      }
      add(buffer, receives);
    }
  }

  private void add(@Nullable Buffer<?> buffer, boolean writes) {
    if (buffer != null) {
      (writes ? written : read).add(buffer);
    }
  }
}
