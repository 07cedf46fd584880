package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.internal.Messages.Fit;
import io.ccl.internal.Messages.Receive;
import io.ccl.internal.Messages.Send;
import io.ccl.internal.Messages.Transfer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/** Turns the arguments of a point-to-point call into a checked transfer. */
final class Transfers {
  private final Arguments arguments;

  Transfers(Arguments arguments) {
    this.arguments = arguments;
  }

  <T> Transfer send(List<DeviceBuffer<T>> parts, int destination, long tag) {
    return new Transfer(sending(parts, destination, tag), null);
  }

  <T> Transfer receive(List<DeviceBuffer<T>> parts, Fit fit, int source, long tag) {
    return new Transfer(null, receiving(parts, fit, source, tag));
  }

  Transfer receiveNew(DataType<?> type, int source, long tag) {
    Objects.requireNonNull(type, "type");
    return new Transfer(null, new Receive(type, List.of(), Fit.ALLOCATE, source(source), tag));
  }

  <S, R> Transfer both(
      DeviceBuffer<S> in, int destination, DeviceBuffer<R> out, int source, long tag) {
    if (Buffer.of(in, "in").overlap(Buffer.of(out, "out"))) {
      throw new IllegalArgumentException("sendReceive: in and out overlap: use separate buffers");
    }
    return new Transfer(
        sending(one(in), destination, tag), receiving(one(out), Fit.EXACT, source, tag));
  }

  static <T> List<DeviceBuffer<T>> one(DeviceBuffer<T> data) {
    return Collections.singletonList(data);
  }

  private <T> Send sending(List<DeviceBuffer<T>> parts, int destination, long tag) {
    arguments.rank(destination, "destination");
    List<Buffer<T>> buffers = buffers(parts);
    return new Send(buffers.getFirst().type(), buffers, destination, tag);
  }

  private <T> Receive receiving(List<DeviceBuffer<T>> parts, Fit fit, int source, long tag) {
    List<Buffer<T>> buffers = buffers(parts);
    if (Buffer.anyOverlap(buffers)) {
      throw new IllegalArgumentException("receive: two of the buffers overlap");
    }
    return new Receive(buffers.getFirst().type(), buffers, fit, source(source), tag);
  }

  private int source(int source) {
    if (source != Engine.ANY_SOURCE) {
      arguments.rank(source, "source");
    }
    return source;
  }

  private static <T> List<Buffer<T>> buffers(List<DeviceBuffer<T>> parts) {
    if (parts.isEmpty()) {
      throw new IllegalArgumentException("a message needs at least one buffer, which may be empty");
    }
    List<Buffer<T>> buffers = new ArrayList<>(parts.size());
    for (DeviceBuffer<T> part : parts) {
      buffers.add(Buffer.of(part, "data"));
      Arguments.sameType(buffers.getFirst(), buffers.getLast());
    }
    return buffers;
  }
}
