package io.ccl.backend.nccl.collectives;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.binding.NcclAbi;
import io.ccl.backend.nccl.cuda.CudaRank;
import io.ccl.backend.nccl.cuda.CudaStream;
import io.ccl.backend.nccl.cuda.PeerWaits;
import io.ccl.backend.nccl.cuda.StreamOrder;
import io.ccl.spi.Collective;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.Group;
import io.ccl.spi.NativeCollectives;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one communicator's operations through NCCL, on a stream of their own or on the caller's.
 * Starting and polling an operation never wait for a peer. The methods are synchronized because the
 * program's thread launches queued calls while another thread polls earlier ones.
 */
public final class NcclCollectives implements NativeCollectives {
  private static final System.Logger LOG = System.getLogger(NcclCollectives.class.getName());
  private static final Duration MAX_WAIT_AFTER_ABORT = Duration.ofSeconds(30);
  private static final long POLL_NANOS = 200_000;

  private final NcclComm communicator;
  private final CudaRank rank;
  private final NcclAgreement agreement;
  private final CudaStream stream;
  private final int index;
  private final int size;
  private final CollectiveCall call;
  private final Exchange exchange;
  private final CallGroup group;
  private final CollectiveCall earlyCall;
  private final Exchange earlyExchange;
  private final StreamLaunches launches;

  // What the runtime has started is either this, on ccl's stream, or the oldest of the launches.
  private @Nullable NcclOperation current;
  private boolean awaitsLaunch;
  private boolean grouping;
  private boolean closed;

  private NcclCollectives(NcclComm communicator, NcclAgreement agreement, int index, int size) {
    this.communicator = communicator;
    this.rank = communicator.rank;
    this.agreement = agreement;
    this.index = index;
    this.size = size;
    Supplier<CollectiveCall> newCall =
        () -> new CollectiveCall(communicator, index, size, agreement.pieceBytes());
    this.call = newCall.get();
    this.exchange = new Exchange(communicator);
    this.group = new CallGroup(communicator, newCall);
    this.earlyCall = newCall.get();
    this.earlyExchange = new Exchange(communicator);
    this.launches = new StreamLaunches(communicator);
    try {
      this.stream = CudaStream.create(rank.gpu());
    } catch (RuntimeException e) {
      communicator.close();
      throw e;
    }
  }

  /** Opens a communicator. All ranks of the group call this together. */
  public static NcclCollectives open(
      Nccl nccl, CudaRank rank, NcclAgreement agreement, Group group) {
    byte[] mine = group.rank() == 0 ? nccl.uniqueId() : new byte[NcclAbi.UNIQUE_ID_BYTES];
    byte[] id = agreement.share(group, mine);
    Runnable pause =
        () -> {
          group.checkAlive();
          LockSupport.parkNanos(POLL_NANOS);
        };
    NcclComm communicator = NcclComm.open(nccl, rank, id, group.rank(), group.size(), pause);
    return new NcclCollectives(communicator, agreement, group.rank(), group.size());
  }

  @Override
  public synchronized Optional<NativeCollectives> split(List<Integer> members, Runnable pause) {
    checkIdle();
    if (!members.isEmpty()) {
      int childIndex = members.indexOf(index);
      NcclComm child = communicator.split(members.getFirst(), childIndex, pause);
      return Optional.of(new NcclCollectives(child, agreement, childIndex, members.size()));
    }
    // If a split with NCCL_SPLIT_NOCOLOR fails, NCCL writes through the null child and crashes. So
    // a rank that stays out makes a child of its own. No other child has its number as the colour.
    NcclComm alone = communicator.split(index, 0, pause);
    try {
      while (!alone.finish()) {
        pause.run();
      }
    } finally {
      alone.close();
    }
    return Optional.empty();
  }

  @Override
  public String name() {
    return "nccl";
  }

  @Override
  public boolean accepts(
      Collective collective, DataType<?> type, @Nullable ReduceOp op, long count) {
    // NCCL 2.19 to 2.29 can skip the last few elements when it scales on a communicator of one
    // rank.
    boolean scalesAlone = size == 1 && op != null && Reductions.scales(op);
    return !scalesAlone && CollectiveCall.isNative(collective, type, op, size);
  }

  @Override
  public synchronized void start(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      int root,
      @Nullable DeviceMemory input,
      long inputOffset,
      @Nullable DeviceMemory output,
      long outputOffset) {
    checkIdle();
    CollectiveCall described = grouping ? group.add() : call;
    described.describe(collective, type, op, count, root);
    described.bind(input, inputOffset, output, outputOffset);
    if (!grouping) {
      begin(call);
    }
  }

  @Override
  public boolean launchEarly(
      Collective collective,
      DataType<?> type,
      @Nullable ReduceOp op,
      long count,
      int root,
      @Nullable DeviceMemory input,
      long inputOffset,
      @Nullable DeviceMemory output,
      long outputOffset,
      Runnable pause) {
    synchronized (this) {
      earlyCall.describe(collective, type, op, count, root);
      earlyCall.bind(input, inputOffset, output, outputOffset);
      if (!tryLaunch(earlyCall)) {
        return false;
      }
    }
    return awaitEnqueued(pause);
  }

  @Override
  public boolean launchExchangeEarly(@Nullable Side send, @Nullable Side receive, Runnable pause) {
    synchronized (this) {
      if (send != null) {
        earlyExchange.add(true, send.peer(), send.memory(), send.offset(), send.bytes());
      }
      if (receive != null) {
        earlyExchange.add(
            false, receive.peer(), receive.memory(), receive.offset(), receive.bytes());
      }
      if (!tryLaunch(earlyExchange)) {
        return false;
      }
    }
    return awaitEnqueued(pause);
  }

  @Override
  public long maxGroupBytes() {
    return agreement.pieceBytes();
  }

  @Override
  public synchronized void beginGroup() {
    checkIdle();
    grouping = true;
  }

  @Override
  public synchronized void startGroup() {
    grouping = false;
    begin(group);
  }

  @Override
  public boolean exchanges() {
    return true;
  }

  @Override
  public synchronized void addSend(int peer, DeviceMemory source, long offset, long bytes) {
    checkIdle();
    exchange.add(true, peer, source, offset, bytes);
  }

  @Override
  public synchronized void addReceive(int peer, DeviceMemory target, long offset, long bytes) {
    checkIdle();
    exchange.add(false, peer, target, offset, bytes);
  }

  @Override
  public synchronized void startExchange() {
    checkIdle();
    begin(exchange);
  }

  @Override
  public synchronized boolean isDone() {
    if (awaitsLaunch) {
      launches.advance();
      awaitsLaunch = !launches.removeOldestIfComplete();
      return !awaitsLaunch;
    }
    NcclOperation operation = current;
    if (operation == null) {
      return true;
    }
    if (!communicator.isReady()) {
      return false;
    }
    if (operation.hasMore() && !operation.isStaged()) {
      operation.launch(stream.address());
      return false;
    }
    if (!stream.isIdle()) {
      return false;
    }
    operation.collect();
    if (operation.hasMore()) {
      operation.launch(stream.address());
      return false;
    }
    current = null;
    PeerWaits.end();
    operation.release();
    return true;
  }

  @Override
  public boolean checksCalls() {
    return agreement.checksCalls();
  }

  @Override
  public synchronized boolean drain() {
    return closed || !rank.contextExists() || communicator.finish();
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    communicator.close();
    boolean contextExists = rank.contextExists();
    // If a kernel may still write to the scratch memory, leak it rather than reuse it.
    boolean stopped = contextExists && awaitStop();
    launches.abandon(contextExists);
    if (current != null) {
      current = null;
      PeerWaits.end();
    }
    if (stopped) {
      call.release();
      exchange.release();
      group.release();
    }
    if (contextExists) {
      stream.destroy();
    }
  }

  private void checkIdle() {
    if (closed || current != null || awaitsLaunch) {
      throw new IllegalStateException(closed ? "NCCL is closed" : "an operation is in flight");
    }
  }

  private void begin(NcclOperation operation) {
    StreamOrder order = operation.order();
    if (order == null) {
      current = operation;
      PeerWaits.begin();
      operation.launch(stream.address());
    } else {
      awaitsLaunch = true;
      tryLaunch(operation);
    }
  }

  /** Puts an operation on the caller's stream unless it is there, and returns whether it is now. */
  private boolean tryLaunch(NcclOperation operation) {
    StreamOrder order = closed ? null : operation.order();
    if (order != null && order.claim()) {
      rank.queue().synchronize();
      launches.launch(operation, order);
    } else {
      operation.release();
    }
    return order != null;
  }

  private boolean awaitEnqueued(Runnable pause) {
    while (true) {
      synchronized (this) {
        if (closed || launches.advance()) {
          return !closed;
        }
      }
      pause.run();
    }
  }

  // An abort only asks the kernels to stop. If other ranks share the process, it may return before
  // they have.
  private boolean awaitStop() {
    long deadline = System.nanoTime() + MAX_WAIT_AFTER_ABORT.toNanos();
    try {
      while (!launches.haveStopped() || (current != null && !stream.isIdle())) {
        if (System.nanoTime() - deadline > 0) {
          LOG.log(
              System.Logger.Level.WARNING,
              "NCCL's kernel has not stopped since the abort, and may still write the buffers");
          return false;
        }
        LockSupport.parkNanos(POLL_NANOS);
      }
    } catch (CclException e) {
      LOG.log(System.Logger.Level.DEBUG, "the card has failed, so nothing runs on it", e);
    }
    return true;
  }
}
