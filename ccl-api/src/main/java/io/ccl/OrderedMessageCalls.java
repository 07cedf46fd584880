package io.ccl;

import io.ccl.internal.Buffer;
import io.ccl.internal.Engine;
import io.ccl.spi.OrderedMessages;
import org.jspecify.annotations.Nullable;

/** Checks the arguments of ordered messages. */
record OrderedMessageCalls(Engine engine, Arguments arguments) implements OrderedMessages {
  @Override
  public Request start(
      @Nullable DeviceBuffer<?> sent,
      int destination,
      @Nullable DeviceBuffer<?> received,
      int source) {
    Buffer<?> out = side(sent, destination, "destination");
    Buffer<?> in = side(received, source, "source");
    if (out == null && in == null) {
      throw new IllegalArgumentException("both buffers are null: pass at least one");
    }
    if (out != null && in != null && out.overlap(in)) {
      throw new IllegalArgumentException("the sent and the received buffer overlap");
    }
    return new Request(engine.submitOrdered(out, destination, in, source));
  }

  private @Nullable Buffer<?> side(@Nullable DeviceBuffer<?> buffer, int peer, String name) {
    if (buffer == null) {
      return null;
    }
    arguments.rank(peer, name);
    return Buffer.of(buffer, "buffer");
  }
}
