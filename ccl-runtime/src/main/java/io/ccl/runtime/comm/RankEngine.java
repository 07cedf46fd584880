package io.ccl.runtime.comm;

import io.ccl.CclException;
import io.ccl.CclTimeoutException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.algorithms.Shape;
import io.ccl.internal.Buffer;
import io.ccl.internal.ByteCollectives;
import io.ccl.internal.CallCounters;
import io.ccl.internal.Engine;
import io.ccl.internal.Explained;
import io.ccl.internal.Members;
import io.ccl.internal.Messages;
import io.ccl.internal.ObjectLimit;
import io.ccl.internal.Operation;
import io.ccl.internal.Pending;
import io.ccl.internal.Totals;
import io.ccl.internal.Transfer;
import io.ccl.runtime.collective.Collectives;
import io.ccl.runtime.collective.CommunicatorContext;
import io.ccl.runtime.composite.CompositeCalls;
import io.ccl.runtime.composite.ObjectCall;
import io.ccl.runtime.composite.StepPreparation;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.Scaling;
import io.ccl.runtime.p2p.MessageCalls;
import io.ccl.runtime.p2p.MessageEngine;
import io.ccl.runtime.p2p.OrderedMessage;
import io.ccl.runtime.p2p.PreparedMessages;
import io.ccl.runtime.progress.Backoff;
import io.ccl.runtime.progress.LibraryAccess;
import io.ccl.runtime.progress.Lifecycle;
import io.ccl.runtime.progress.ProgressEngine;
import io.ccl.spi.Collective;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.Settings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank of one communicator: assembles its parts, passes calls to them, and closes them. */
final class RankEngine implements Engine, ProgressEngine.Executor {
  private static final long EXIT_TIMEOUT_NANOS = 10_000_000_000L;

  private final RankSession session;
  private final CommunicatorContext context;
  private final Membership membership;
  private final Lifecycle lifecycle;
  private final MessageEngine messageEngine;
  private final ProgressEngine progress;
  private final Collectives collectives;
  private final Messages messages;
  private final Submissions submissions;
  final RankMembers members;

  /** Made in advance, so that a call can fail while the heap is full. */
  private final Runnable[] trafficStops;

  private @Nullable CompositeCalls composites;
  private int preparedSteps;
  private boolean trafficStopped;

  RankEngine(RankSession session, CommunicatorContext context, boolean crowded) {
    this.session = session;
    this.context = context;
    this.membership = context.membership();
    this.lifecycle = new Lifecycle(membership, this::stopTraffic);
    NativeCollectives natives = context.natives();
    LibraryAccess library =
        natives == null ? null : new LibraryAccess(session.library, this::hasQueued);
    this.messageEngine =
        new MessageEngine(
            membership,
            context.transport(),
            context.natives(),
            context.memory(),
            lifecycle,
            library);
    this.progress =
        new ProgressEngine(lifecycle, messageEngine, this, session.settings(), membership.rank());
    this.collectives =
        new Collectives(context, lifecycle, progress, messageEngine, library, this::runComposite);
    this.submissions =
        new Submissions(
            context,
            new OrderedMessage.Context(
                membership, messageEngine, progress, lifecycle, natives, library),
            collectives);
    this.messages = new MessageCalls(messageEngine, context.memory(), progress, lifecycle);
    this.members = new RankMembers(session, membership, lifecycle, progress, collectives, crowded);
    this.trafficStops =
        new Runnable[] {
          natives == null ? () -> {} : natives::close,
          library == null ? () -> {} : library::close,
          context.transport()::close,
          context.memory().device(DataType.UINT8)::synchronize
        };
    // The first use of a class allocates, and so must not be left to a failure.
    Cleanup.all();
  }

  // Another communicator's thread may ask while this one is being constructed.
  private boolean hasQueued() {
    return progress != null && progress.hasQueued();
  }

  RankSession session() {
    return session;
  }

  @Override
  public int rank() {
    return membership.rank();
  }

  @Override
  public int size() {
    return membership.size();
  }

  @Override
  public String backend() {
    return session.backendName();
  }

  @Override
  public <T> Buffer<T> allocate(DataType<T> type, long count) {
    lifecycle.checkOpen();
    return context.memory().allocate(type, count);
  }

  @Override
  public void collective(
      Collective collective,
      @Nullable Buffer<?> in,
      @Nullable Buffer<?> out,
      long count,
      @Nullable ReduceOp op,
      int root) {
    collectives.execute(null, collective, in, out, count, op, root);
  }

  @Override
  public <R extends @Nullable Object> R run(Operation<R> operation) {
    return collectives.execute(operation);
  }

  /** The thread holds the progress lock. */
  private @Nullable Object runComposite(Operation<?> operation) {
    return operation.body != null ? operation.body.get() : composites().run(operation);
  }

  private CompositeCalls composites() {
    if (composites == null) {
      composites = new CompositeCalls(collectives);
    }
    return composites;
  }

  @Override
  public <R> R runOnBytes(
      String method, int root, ObjectLimit limit, Function<ByteCollectives, R> steps) {
    ObjectCall call = new ObjectCall(collectives, limit);
    return run(Operation.custom(() -> call.run(method, root, steps), List.of(), List.of()));
  }

  @Override
  public void scale(Buffer<?> buffer, double factor) {
    Scaling.scale(context.memory(), buffer, factor);
  }

  @Override
  public void runWithoutCalls(Runnable function) {
    lifecycle.checkOpen();
    progress.enter();
    try {
      progress.setInCall(true);
      function.run();
    } finally {
      progress.setInCall(false);
      progress.exit();
    }
  }

  @Override
  public Runnable prepare(List<Operation<?>> calls, List<Transfer> transfers) {
    PreparedMessages prepared = new PreparedMessages(messageEngine, progress, lifecycle, transfers);
    return new StepPreparation(collectives, composites(), ++preparedSteps).prepare(calls, prepared);
  }

  @Override
  public <R extends @Nullable Object> Pending<R> submit(Operation<R> call) {
    return submissions.submit(call);
  }

  @Override
  public Pending<@Nullable Void> submitOrdered(
      @Nullable Buffer<?> sent, int destination, @Nullable Buffer<?> received, int source) {
    return submissions.submitOrdered(sent, destination, received, source);
  }

  @Override
  public Explained explain(
      Collective collective, DataType<?> type, long count, @Nullable ReduceOp op) {
    lifecycle.checkOpen();
    return context.explain(new Shape(collective, type, op, count, List.of(), 0, false));
  }

  @Override
  public Messages messages() {
    return messages;
  }

  @Override
  public Members members() {
    return members;
  }

  @Override
  public void labelCalls(LongFunction<String> labels) {
    membership.labelCalls(labels);
  }

  @Override
  public String name() {
    return membership.name();
  }

  @Override
  public void setName(String name) {
    membership.setName(name);
  }

  @Override
  public void setTimeout(Duration timeout) {
    membership.setTimeout(timeout);
  }

  @Override
  public Duration timeout() {
    return membership.timeout();
  }

  @Override
  public Settings settings() {
    return session.settings();
  }

  @Override
  public Totals totals() {
    return membership.totals();
  }

  @Override
  public boolean hasFailed() {
    return lifecycle.hasFailed();
  }

  @Override
  public void setFailureListener(Consumer<CclException> listener) {
    membership.setFailureListener(listener);
  }

  @Override
  public CallCounters counters() {
    return progress.blockingCounters();
  }

  @Override
  public <E> Optional<E> extension(Class<E> type) {
    lifecycle.checkOpen();
    return Optional.ofNullable(context.natives())
        .flatMap(natives -> natives.extension(type))
        .or(() -> session.extension(type));
  }

  @Override
  public Path dumpTrace(Path directory) {
    return membership.dumpTrace(directory);
  }

  @Override
  public void abort(String reason) {
    lifecycle.abort(reason);
    membership.awaitTraces();
  }

  @Override
  public void close() {
    progress.refuseInsideCall("close");
    if (lifecycle.claimClose(false)) {
      try {
        if (progress.hasCaller()) {
          lifecycle.abort("another thread closed the communicator during a call");
        }
        leave(true, session.timeout().toNanos());
      } catch (Error e) {
        // The peers stop waiting for this rank, and a later close can finish the work.
        lifecycle.fail(e);
        lifecycle.releaseClose();
        throw e;
      }
      CclException unreported = lifecycle.failureForClose();
      if (unreported != null) {
        throw unreported;
      }
    }
  }

  /** Aborts at JVM exit, if a call is unfinished. */
  void abortIfInCallAtExit() {
    if (lifecycle.isOpen() && (progress.hasCaller() || progress.hasQueued())) {
      lifecycle.abort("its process exited during a call: the JVM is shutting down");
    }
  }

  /**
   * Closes at JVM exit. It does not wait for peers to confirm calls, since no caller is left to be
   * told of a mismatch.
   */
  void leaveAtExit() {
    if (lifecycle.claimClose(true)) {
      abortIfInCallAtExit();
      if (!progress.awaitNoCaller(EXIT_TIMEOUT_NANOS / 10)) {
        return;
      }
      leave(false, EXIT_TIMEOUT_NANOS);
    }
  }

  private void leave(boolean confirm, long timeoutNanos) {
    String reason =
        confirm
            ? "another thread closed the communicator during a call"
            : "its process exited during a call: the JVM is shutting down";
    progress.enterAfterCaller(() -> lifecycle.abort(reason));
    try {
      if (!lifecycle.hasFailed()) {
        // Admits the messages that were started before close, and so must be finished.
        messageEngine.pump();
      }
      if (messageEngine.hasBlockingRequest()) {
        lifecycle.abort(reason);
      }
      lifecycle.markClosing();
      if (!lifecycle.hasFailed()) {
        finishTraffic(confirm, timeoutNanos);
      } else if (confirm) {
        confirmCalls();
      }
    } catch (Throwable e) {
      lifecycle.fail(e);
    }
    try {
      // Peers must hear of the orderly close first, or they would take the closed link for a death.
      membership.leave();
    } finally {
      try {
        stopTraffic();
        lifecycle.markClosed();
        progress.stop();
        Cleanup.all(messageEngine::free, collectives::free);
      } finally {
        progress.exit();
      }
    }
    session.closed(this);
  }

  private void finishTraffic(boolean confirm, long timeoutNanos) {
    Backoff backoff = new Backoff();
    messageEngine.beginClosing();
    do {
      if (messageEngine.pump()) {
        backoff.reset();
      } else if (messageEngine.hasRequests()) {
        lifecycle.checkWait();
        if (backoff.pause() > timeoutNanos && !confirm) {
          lifecycle.abort("its process exited with a message unfinished: the JVM is shutting down");
        }
      }
    } while (messageEngine.hasRequests());
    // Look for a mismatch first: a peer that never receives would keep the drain waiting.
    if (confirm) {
      confirmCalls();
    }
    backoff.reset();
    while (!lifecycle.hasFailed() && !isDrained()) {
      lifecycle.checkWait();
      if (messageEngine.pump()) {
        backoff.reset();
      }
      if (backoff.pause() > timeoutNanos) {
        List<Integer> others =
            IntStream.range(0, size())
                .filter(rank -> rank != rank() && !membership.hasLeft(rank))
                .boxed()
                .toList();
        throw new CclTimeoutException(
            others,
            "close: what rank "
                + rank()
                + " sent was not acknowledged by all of ranks "
                + others
                + " within "
                + timeoutNanos / 1_000_000
                + " ms");
      }
    }
  }

  private boolean isDrained() {
    NativeCollectives natives = context.natives();
    return !messageEngine.hasBacklog()
        && context.transport().drain()
        && (natives == null || natives.drain());
  }

  private void confirmCalls() {
    if (!collectives.isAgreementProved()) {
      lifecycle.confirmCalls(this::pushMessagesForAMoment);
    }
  }

  // A peer may need this rank's messages before it can make the call that is being confirmed.
  private void pushMessagesForAMoment() {
    Backoff backoff = new Backoff();
    do {
      if (messageEngine.pump()) {
        backoff.reset();
      }
    } while (messageEngine.hasWork() && backoff.pause() < Lifecycle.STALL_TICK_NANOS);
  }

  /** Implements {@link Lifecycle#stopTraffic}. */
  private void stopTraffic() {
    // Closing twice does no harm, and finishes what a full heap cut short.
    trafficStopped = trafficStopped || Cleanup.all(trafficStops);
    CclException failure = membership.failure();
    messageEngine.stop(failure == null ? lifecycle.closedException() : failure);
  }
}
