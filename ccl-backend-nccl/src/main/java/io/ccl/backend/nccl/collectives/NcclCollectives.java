package io.ccl.backend.nccl.collectives;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.binding.NcclAbi;
import io.ccl.backend.nccl.cuda.CudaRank;
import io.ccl.backend.nccl.cuda.CudaStream;
import io.ccl.backend.nccl.cuda.StreamOrder;
import io.ccl.spi.Collective;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.Group;
import io.ccl.spi.NativeCollectives;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs one communicator's operations through NCCL, on a stream of their own. Starting and polling
 * an operation never wait for a peer.
 */
public final class NcclCollectives implements NativeCollectives {
  private static final System.Logger LOG = System.getLogger(NcclCollectives.class.getName());
  private static final Duration MAX_WAIT_AFTER_ABORT = Duration.ofSeconds(30);
  private static final long POLL_NANOS = 200_000;
  private static final Duration LINGER = Duration.ofSeconds(1);

  private final NcclComm communicator;
  private final CudaRank rank;
  private final NcclAgreement agreement;
  private final CudaStream stream;
  private final CollectiveCall call;
  private final Exchange exchange;
  private final int index;
  private final List<Integer> hosts;
  private final boolean spansHosts;
  private long lastEnd = System.nanoTime() - LINGER.toNanos();
  private @Nullable NcclOperation current;
  // Non-null while the current operation is being enqueued on the caller's stream, until our stream
  // has been made to wait for that one.
  private @Nullable StreamOrder order;
  private boolean closed;

  private NcclCollectives(
      NcclComm communicator, NcclAgreement agreement, int index, List<Integer> hosts) {
    this.communicator = communicator;
    this.rank = communicator.rank;
    this.agreement = agreement;
    this.call = new CollectiveCall(communicator, index, hosts.size(), agreement.pieceBytes());
    this.exchange = new Exchange(communicator);
    this.index = index;
    this.hosts = hosts;
    this.spansHosts = Set.copyOf(hosts).size() > 1;
    try {
      this.stream = CudaStream.create(rank.gpu());
    } catch (RuntimeException e) {
      communicator.abort();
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
    return new NcclCollectives(communicator, agreement, group.rank(), hosts(group));
  }

  /** Returns each rank's host. */
  public static List<Integer> hosts(Group group) {
    return IntStream.range(0, group.size()).mapToObj(group::host).toList();
  }

  @Override
  public Optional<NativeCollectives> split(List<Integer> members, Runnable pause) {
    checkIdle();
    int color = members.isEmpty() ? NcclAbi.NO_COLOR : members.getFirst();
    int childIndex = members.indexOf(index);
    List<Integer> childHosts = members.stream().map(hosts::get).toList();
    return Optional.ofNullable(communicator.split(color, childIndex, pause))
        .map(child -> new NcclCollectives(child, agreement, childIndex, childHosts));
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
    boolean scalesAlone = hosts.size() == 1 && op != null && Reductions.scales(op);
    return !scalesAlone && CollectiveCall.isNative(collective, type, op);
  }

  @Override
  public void start(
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
    call.describe(collective, type, op, count, root);
    call.bind(input, inputOffset, output, outputOffset);
    order = call.order();
    begin(call);
  }

  @Override
  public boolean exchanges() {
    return true;
  }

  @Override
  public void addSend(int peer, DeviceMemory source, long offset, long bytes) {
    checkIdle();
    exchange.add(true, peer, source, offset, bytes);
  }

  @Override
  public void addReceive(int peer, DeviceMemory target, long offset, long bytes) {
    checkIdle();
    exchange.add(false, peer, target, offset, bytes);
  }

  @Override
  public void startExchange() {
    checkIdle();
    begin(exchange);
  }

  @Override
  public boolean isDone() {
    NcclOperation operation = current;
    if (operation == null) {
      return true;
    }
    if (!communicator.isReady()) {
      return false;
    }
    if (operation.hasMore() && !operation.isStaged()) {
      launch(operation);
      return false;
    }
    waitForCallersStream();
    if (!stream.isIdle()) {
      return false;
    }
    operation.collect();
    if (operation.hasMore()) {
      launch(operation);
      return false;
    }
    end();
    return true;
  }

  @Override
  public boolean checksCalls() {
    return agreement.checksCalls();
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    if (spansHosts && current == null) {
      linger();
    }
    communicator.abort();
    if (!rank.contextExists()) {
      current = null;
      return;
    }
    // If a kernel may still write to the scratch memory, leak it rather than reuse it.
    if (current == null || awaitStop()) {
      end();
      exchange.release();
    }
    current = null;
    stream.destroy();
  }

  private void checkIdle() {
    if (closed || current != null) {
      throw new IllegalStateException(closed ? "NCCL is closed" : "an operation is in flight");
    }
  }

  private void begin(NcclOperation operation) {
    current = operation;
    rank.allocator().beginPeerWait();
    launch(operation);
  }

  private void launch(NcclOperation operation) {
    operation.launch((order == null ? stream : order.stream()).address());
  }

  private void waitForCallersStream() {
    if (order != null) {
      stream.follow(order.stream());
      order.markEnqueued();
      order = null;
    }
  }

  private void end() {
    NcclOperation operation = current;
    if (operation != null) {
      current = null;
      lastEnd = spansHosts ? System.nanoTime() : 0;
      rank.allocator().endPeerWait();
      operation.release();
    }
  }

  // Gives the last sends time to leave the host. A sending kernel ends once NCCL's network thread
  // has its bytes, an abort stops that thread at once, and NCCL cannot be asked whether it has sent
  // them.
  private void linger() {
    long deadline = lastEnd + LINGER.toNanos();
    while (deadline - System.nanoTime() > 0 && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(deadline - System.nanoTime());
    }
  }

  // An abort only asks the kernels to stop. If other ranks share the process, it may return before
  // they have.
  private boolean awaitStop() {
    long deadline = System.nanoTime() + MAX_WAIT_AFTER_ABORT.toNanos();
    try {
      waitForCallersStream();
      while (!stream.isIdle()) {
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
