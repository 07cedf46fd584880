package io.ccl.runtime.p2p;

import io.ccl.CclTimeoutException;
import io.ccl.DataType;
import io.ccl.MismatchException;
import io.ccl.internal.Buffer;
import io.ccl.internal.CallCounters;
import io.ccl.internal.MessageBuffers;
import io.ccl.internal.Transfer;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.ProgressEngine;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.NativeCollectives.Side;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one call of {@link io.ccl.spi.OrderedMessages}, in its turn among the queued collectives.
 * Both ends first tell each other the type and the length, so a missing or different counterpart is
 * reported as for any message. The data then goes through the backend's own library if it has one.
 */
public final class OrderedMessage {
  // Tags of the prepared kind, which no ordinary receive takes. Those of steps start at 2^32.
  private static final long FROM_SENDER = 1;
  private static final long FROM_RECEIVER = 2;
  private static final long DATA = 3;

  /** The parts of a communicator that it runs on. */
  public record Context(
      Membership membership,
      MessageEngine engine,
      ProgressEngine progress,
      Lifecycle lifecycle,
      @Nullable NativeCollectives natives,
      @Nullable LibraryAccess access) {}

  private final Context context;
  private final @Nullable Buffer<?> sent;
  private final int destination;
  private final @Nullable Buffer<?> received;
  private final int source;
  private final List<Transfer> transfers = new ArrayList<>();

  public OrderedMessage(
      Context context,
      @Nullable Buffer<?> sent,
      int destination,
      @Nullable Buffer<?> received,
      int source) {
    this.context = context;
    this.sent = sent;
    this.destination = destination;
    this.received = received;
    this.source = source;
  }

  /** Returns what the library sends, if anything. */
  public @Nullable Side send() {
    return side(sent, destination);
  }

  /** Returns what the library receives, if anything. */
  public @Nullable Side receive() {
    return side(received, source);
  }

  /** Runs it to its end. The thread holds the progress lock. */
  public void run() {
    agree();
    CallCounters counters = context.progress.counters();
    counters.clear();
    NativeCollectives natives = context.natives;
    LibraryAccess access = context.access;
    if (natives != null && access != null && natives.exchanges()) {
      await(() -> !access.isHeld());
      exchange(natives, counters);
    } else {
      add(true, sent, destination, DATA);
      add(false, received, source, DATA);
      runTransfers();
    }
  }

  private void agree() {
    int rank = context.membership.rank();
    long[] atDestination = new long[2];
    long[] atSource = new long[2];
    if (sent != null) {
      add(true, wrap(envelope(sent)), destination, FROM_SENDER);
      add(false, wrap(atDestination), destination, FROM_RECEIVER);
    }
    if (received != null) {
      add(true, wrap(envelope(received)), source, FROM_RECEIVER);
      add(false, wrap(atSource), source, FROM_SENDER);
    }
    runTransfers();
    if (sent != null) {
      compare(rank, envelope(sent), destination, atDestination);
    }
    if (received != null) {
      compare(source, atSource, rank, envelope(received));
    }
  }

  private void exchange(NativeCollectives natives, CallCounters counters) {
    Side send = send();
    Side receive = receive();
    if (send != null) {
      natives.addSend(send.peer(), send.memory(), send.offset(), send.bytes());
      counters.bytesSent = send.bytes();
    }
    if (receive != null) {
      natives.addReceive(receive.peer(), receive.memory(), receive.offset(), receive.bytes());
      counters.bytesReceived = receive.bytes();
    }
    if (send != null || receive != null) {
      natives.startExchange();
      await(natives::isDone);
    }
    counters.name("native", natives.name());
    counters.steps = 1;
    context.membership.totals().bytesSent += counters.bytesSent;
    context.membership.totals().bytesReceived += counters.bytesReceived;
  }

  /** The peers have made their calls by now, and may rightly close before this rank is done. */
  private void await(BooleanSupplier condition) {
    Backoff backoff = context.lifecycle.newCountedBackoff();
    Duration timeout = context.membership.timeout();
    while (!condition.getAsBoolean()) {
      context.engine.pump();
      context.lifecycle.checkWait();
      if (Duration.ofNanos(backoff.pause()).compareTo(timeout) > 0) {
        int peer = received != null ? source : destination;
        throw new CclTimeoutException(
            List.of(peer),
            "a stream-ordered message between ranks %d and %d was matched, but has not ended on the device in %d ms"
                .formatted(context.membership.rank(), peer, timeout.toMillis()));
      }
    }
  }

  private void add(boolean sends, @Nullable Buffer<?> buffer, int peer, long tag) {
    if (buffer != null) {
      MessageRequest request =
          new MessageRequest(false, context.progress.newMessageCompletion(), null);
      MessageBuffers side = sends ? request.send : request.receive;
      side.set(buffer.type(), peer, 0);
      side.add(buffer);
      request.description = description();
      request.prepared = true;
      request.preparedTag = tag;
      transfers.add(request);
    }
  }

  private String description() {
    String send = sent == null ? "" : "send to rank " + destination;
    String receive = received == null ? "" : "receive from rank " + source;
    return "stream-ordered %s%s%s (these match only each other, and a send waits for its receive)"
        .formatted(send, sent != null && received != null ? " and " : "", receive);
  }

  private void runTransfers() {
    PreparedMessages messages =
        new PreparedMessages(context.engine, context.progress, context.lifecycle, transfers);
    transfers.clear();
    messages.start();
    messages.await();
  }

  private static void compare(int sender, long[] sends, int receiver, long[] expects) {
    if (!Arrays.equals(sends, expects)) {
      throw new MismatchException(
          "stream-ordered message: rank %d sends %s, but rank %d receives %s"
              .formatted(sender, describe(sends), receiver, describe(expects)));
    }
  }

  private static String describe(long[] envelope) {
    return envelope[1] + " elements of " + DataType.values().get((int) envelope[0]);
  }

  private static long[] envelope(Buffer<?> buffer) {
    return new long[] {buffer.type().code(), buffer.count()};
  }

  private static Buffer<?> wrap(long[] words) {
    return Buffer.wrap(DataType.INT64, MemorySegment.ofArray(words));
  }

  private static @Nullable Side side(@Nullable Buffer<?> buffer, int peer) {
    return buffer == null || buffer.count() == 0
        ? null
        : new Side(peer, buffer.memory(), buffer.offset(), buffer.bytes());
  }
}
