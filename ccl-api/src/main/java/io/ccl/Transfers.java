package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.MessageBuffers;
import io.ccl.internal.Messages;
import io.ccl.internal.Transfer;
import io.ccl.internal.Transfer.Fit;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;

/**
 * Checks the arguments of a point-to-point call and turns them into a transfer, and runs the
 * transfers of blocking calls.
 */
final class Transfers {
  /** Up to this many buffers are compared in pairs, which allocates nothing. */
  private static final int FEW_PARTS = 16;

  private final Messages messages;
  private final Arguments arguments;
  private final boolean blocking;

  Transfers(Messages messages, Arguments arguments, boolean blocking) {
    this.messages = messages;
    this.arguments = arguments;
    this.blocking = blocking;
  }

  Transfer send(DeviceBuffer<?> data, int destination, long tag) {
    arguments.rank(destination, "destination");
    Buffer<?> buffer = Buffer.of(data, "data");
    Transfer transfer = messages.newTransfer(blocking);
    transfer.send.set(buffer.type(), destination, tag);
    transfer.send.add(buffer);
    return transfer;
  }

  <T> Transfer send(List<DeviceBuffer<T>> parts, int destination, long tag) {
    arguments.rank(destination, "destination");
    List<DeviceBuffer<T>> checked = check(parts);
    Transfer transfer = messages.newTransfer(blocking);
    fill(transfer.send, checked, destination, tag);
    return transfer;
  }

  Transfer sendSynchronous(DeviceBuffer<?> data, int destination, long tag) {
    Transfer transfer = send(data, destination, tag);
    transfer.synchronous = true;
    return transfer;
  }

  Transfer receive(DeviceBuffer<?> data, Fit fit, MessageSelector selector) {
    selector.checkUsableOn(messages);
    Transfer transfer = receive(data, fit, selector.source(), selector.tag());
    selector.applyTo(transfer);
    return transfer;
  }

  Transfer receiveVariable(DataType<?> type, MessageSelector selector) {
    selector.checkUsableOn(messages);
    Transfer transfer = receiveVariable(type, selector.source(), selector.tag());
    selector.applyTo(transfer);
    return transfer;
  }

  Transfer probe(MessageSelector selector, Fit fit, boolean waits) {
    if (selector.isClaim()) {
      throw new IllegalArgumentException(
          "a claimed message cannot be probed: its ClaimedMessage has the envelope");
    }
    Transfer transfer = newReceive(fit, selector.source());
    transfer.receive.set(DataType.UINT8, selector.source(), selector.tag());
    transfer.waits = waits;
    selector.applyTo(transfer);
    return transfer;
  }

  Transfer receive(DeviceBuffer<?> data, Fit fit, int source, long tag) {
    Buffer<?> buffer = Buffer.of(data, "data");
    Transfer transfer = newReceive(fit, source);
    transfer.receive.set(buffer.type(), source, tag);
    transfer.receive.add(buffer);
    return transfer;
  }

  <T> Transfer receive(List<DeviceBuffer<T>> parts, int source, long tag) {
    List<DeviceBuffer<T>> checked = check(parts);
    if (anyOverlap(checked)) {
      throw new IllegalArgumentException("receive: two of the buffers overlap");
    }
    Transfer transfer = newReceive(Fit.EXACT, source);
    fill(transfer.receive, checked, source, tag);
    return transfer;
  }

  Transfer receiveVariable(DataType<?> type, int source, long tag) {
    Objects.requireNonNull(type, "type");
    Transfer transfer = newReceive(Fit.ALLOCATE, source);
    transfer.receive.set(type, source, tag);
    return transfer;
  }

  Transfer sendReceive(
      DeviceBuffer<?> in, int destination, DeviceBuffer<?> out, int source, long tag) {
    Buffer<?> input = Buffer.of(in, "in");
    if (input.overlap(Buffer.of(out, "out"))) {
      throw new IllegalArgumentException("sendReceive: in and out overlap: use separate buffers");
    }
    arguments.rank(destination, "destination");
    Transfer transfer = receive(out, Fit.EXACT, source, tag);
    transfer.send.set(input.type(), destination, tag);
    transfer.send.add(input);
    return transfer;
  }

  void runSend(Transfer transfer) {
    try {
      messages.run(transfer);
    } finally {
      transfer.recycle();
    }
  }

  Received runReceive(Transfer transfer) {
    try {
      messages.run(transfer);
      return new Received(transfer);
    } finally {
      transfer.recycle();
    }
  }

  <T> Message<T> runVariable(Transfer transfer) {
    try {
      messages.run(transfer);
      return new Message<>(transfer);
    } finally {
      transfer.recycle();
    }
  }

  private Transfer newReceive(Fit fit, int source) {
    if (source != Engine.ANY_SOURCE) {
      arguments.rank(source, "source");
    }
    Transfer transfer = messages.newTransfer(blocking);
    if (transfer.fit != fit) {
      transfer.fit = fit;
    }
    return transfer;
  }

  /** Returns the buffers in a list that is quick to index. */
  private static <T> List<DeviceBuffer<T>> check(List<DeviceBuffer<T>> parts) {
    if (parts.isEmpty()) {
      throw new IllegalArgumentException("a message needs at least one buffer, which may be empty");
    }
    List<DeviceBuffer<T>> indexed = parts instanceof RandomAccess ? parts : parts.stream().toList();
    for (int i = 0; i < indexed.size(); i++) {
      Arguments.sameType(part(indexed, 0), part(indexed, i));
    }
    return indexed;
  }

  private static <T> boolean anyOverlap(List<DeviceBuffer<T>> parts) {
    if (parts.size() > FEW_PARTS) {
      return Buffer.anyOverlap(parts.stream().map(part -> Buffer.of(part, "data")).toList());
    }
    for (int i = 1; i < parts.size(); i++) {
      for (int k = 0; k < i; k++) {
        if (part(parts, i).overlap(part(parts, k))) {
          return true;
        }
      }
    }
    return false;
  }

  private static <T> void fill(
      MessageBuffers buffers, List<DeviceBuffer<T>> parts, int peer, long tag) {
    buffers.set(parts.getFirst().type(), peer, tag);
    for (int i = 0; i < parts.size(); i++) {
      buffers.add(part(parts, i));
    }
  }

  private static <T> Buffer<T> part(List<DeviceBuffer<T>> parts, int index) {
    return Buffer.of(parts.get(index), "data");
  }
}
