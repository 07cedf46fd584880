package io.ccl.backend.ucx;

import static io.ccl.backend.ucx.UcxAbi.struct;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl.backend.ucx.UcxAbi.Field;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One communicator's UCX worker. A thread holds the lock while it uses the worker or its requests.
 */
final class Worker {
  private static final int MOST_CLOSING_POLLS = 10_000;

  final ReentrantLock lock = new ReentrantLock();
  final long handle;
  private final Arena arena = Arena.ofShared();
  private final MemorySegment results = struct(arena, 0);
  private final long defaults = struct(arena, 0).address();
  private final long alwaysRequest;
  private final long forced;
  private boolean polled;
  private boolean closed;

  Worker(long context) {
    MemorySegment receive = struct(arena, 0);
    Field.OP_ATTR_MASK.set(receive, UcxAbi.UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    alwaysRequest = receive.address();
    MemorySegment close = struct(arena, 0);
    Field.OP_ATTR_MASK.set(close, UcxAbi.UCP_OP_ATTR_FIELD_FLAGS);
    Field.FLAGS.set(close, UcxAbi.UCP_EP_CLOSE_FLAG_FORCE);
    forced = close.address();
    MemorySegment parameters = struct(arena, UcxAbi.UCP_WORKER_PARAM_FIELD_THREAD_MODE);
    Field.THREAD_MODE.set(parameters, UcxAbi.UCS_THREAD_MODE_SERIALIZED);
    byte status = Ucp.workerCreate(context, parameters.address(), results.address());
    handle = results.get(JAVA_LONG, 0);
    if (status != UcxAbi.UCS_OK) {
      arena.close();
      Ucp.check(status, "make a worker, which takes file descriptors and shared memory");
    }
  }

  /** Returns memory that lasts until the worker is destroyed. */
  MemorySegment allocate(long bytes) {
    return arena.allocate(bytes, 64);
  }

  @SuppressWarnings("restricted")
  byte[] address() {
    Ucp.check(
        Ucp.getAddress(handle, results.address(), results.address() + Long.BYTES),
        "give its worker's address");
    long address = results.get(JAVA_LONG, 0);
    try {
      return MemorySegment.ofAddress(address)
          .reinterpret(results.get(JAVA_LONG, Long.BYTES))
          .toArray(JAVA_BYTE);
    } finally {
      Ucp.releaseAddress(handle, address);
    }
  }

  /** Returns a new endpoint, or an error code. */
  long connect(byte[] address) {
    try (Arena brief = Arena.ofConfined()) {
      MemorySegment parameters =
          struct(
              brief,
              UcxAbi.UCP_EP_PARAM_FIELD_REMOTE_ADDRESS
                  | UcxAbi.UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE
                  | UcxAbi.UCP_EP_PARAM_FIELD_ERR_HANDLER);
      Field.ADDRESS.set(parameters, brief.allocateFrom(JAVA_BYTE, address).address());
      Field.ERR_MODE.set(parameters, UcxAbi.UCP_ERR_HANDLING_MODE_PEER);
      Field.ERR_HANDLER.set(parameters, Ucp.NO_OP);
      byte status = Ucp.endpointCreate(handle, parameters.address(), results.address());
      return status == UcxAbi.UCS_OK ? results.get(JAVA_LONG, 0) : status;
    }
  }

  long send(long endpoint, long buffer, long bytes, long tag) {
    return Ucp.send(endpoint, buffer, bytes, tag, defaults);
  }

  long sendSync(long endpoint, long buffer, long bytes, long tag) {
    return Ucp.sendSync(endpoint, buffer, bytes, tag, defaults);
  }

  long receive(long buffer, long bytes, long tag) {
    return Ucp.receive(handle, buffer, bytes, tag, -1, alwaysRequest);
  }

  boolean hasMessage(long tag) {
    return Ucp.probe(handle, tag, -1, 0, results.address()) != 0;
  }

  long flush(long endpoint) {
    return Ucp.endpointFlush(endpoint, defaults);
  }

  /** Returns whether anything happened. */
  boolean progress() {
    polled = true;
    return Ucp.progress(handle) != 0;
  }

  /**
   * Makes progress unless the rank itself has since the last call. Returns whether anything
   * happened.
   */
  boolean progressIfNeglected() {
    if (!lock.tryLock()) {
      return false;
    }
    try {
      boolean moved = !closed && !polled && progress();
      polled = false;
      return moved;
    } finally {
      lock.unlock();
    }
  }

  /** Closes an endpoint without waiting for its peer. */
  void disconnect(long endpoint) {
    long request = Ucp.endpointClose(endpoint, forced);
    if (request != 0 && !UcxAbi.isError(request)) {
      for (int i = 0; i < MOST_CLOSING_POLLS && Ucp.status(request) == UcxAbi.UCS_INPROGRESS; i++) {
        progress();
      }
      Ucp.free(request);
    }
  }

  boolean isClosed() {
    return closed;
  }

  /** Ends all transfers, so that UCX touches none of their memory any more. */
  void destroy() {
    if (!closed) {
      closed = true;
      // Closing an endpoint ends its transfers only in later rounds of progress.
      for (int i = 0; i < MOST_CLOSING_POLLS && progress(); i++) {}
      Ucp.workerDestroy(handle);
      arena.close();
    }
  }
}
