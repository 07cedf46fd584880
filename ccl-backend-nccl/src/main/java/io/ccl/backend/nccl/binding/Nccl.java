package io.ccl.backend.nccl.binding;

import static io.ccl.backend.nccl.binding.NcclAbi.BYTES;
import static io.ccl.backend.nccl.binding.NcclAbi.IN_PROGRESS;
import static io.ccl.backend.nccl.binding.NcclAbi.SUCCESS;
import static io.ccl.backend.nccl.cuda.NativeLibrary.unchecked;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.ccl.CclException;
import io.ccl.backend.nccl.cuda.NativeLibrary;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Bindings to NCCL's functions, with addresses as {@code long}. A failure throws a {@link
 * CclException} with NCCL's own message; {@code ncclInProgress} counts as success. Calls that only
 * move data take a length in bytes. Those on the path of a collective allocate nothing.
 */
public final class Nccl {
  private final String location;
  private final int version;
  private final @Nullable MethodHandle[] handles = new MethodHandle[NcclFunction.values().length];

  Nccl(NativeLibrary library) {
    this.location = library.location();
    bind(library, NcclFunction.GET_VERSION);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment code = arena.allocate(JAVA_INT);
      var _ = invoke(NcclFunction.GET_VERSION, code.address());
      this.version = code.get(JAVA_INT, 0);
    }
    if (version < NcclAbi.OLDEST) {
      throw new CclException(this + " is too old");
    }
    for (NcclFunction function : NcclFunction.values()) {
      if (version >= function.since) {
        bind(library, function);
      }
    }
  }

  /** Returns the version as {@code NCCL_VERSION_CODE} gives it. */
  public int version() {
    return version;
  }

  /** Returns where the library was found: a path, or a name on the system's path. */
  public String location() {
    return location;
  }

  /** Returns a new {@code ncclUniqueId}. NCCL starts listening for the ranks that will use it. */
  public byte[] uniqueId() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment id = arena.allocate(NcclAbi.UNIQUE_ID_BYTES, 8);
      call(NcclFunction.GET_UNIQUE_ID, id.address());
      return id.toArray(JAVA_BYTE);
    }
  }

  /**
   * Starts creating a non-blocking communicator. NCCL stores its handle at the address {@code
   * slot}.
   */
  public void init(long slot, int size, byte[] uniqueId, int rank) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment id = arena.allocateFrom(JAVA_BYTE, uniqueId);
      call(NcclFunction.INIT, slot, size, id, rank, NcclAbi.nonBlocking(arena).address());
    } catch (CclException e) {
      abandonGroup(); // If NCCL finds no device, it returns with its own group still open.
      throw e;
    }
  }

  /** Starts a split. An NCCL thread later stores the child's handle at the address {@code slot}. */
  public void split(long comm, int color, int key, long slot) {
    try (Arena arena = Arena.ofConfined()) {
      call(NcclFunction.SPLIT, comm, color, key, slot, NcclAbi.nonBlocking(arena).address());
    }
  }

  /** Starts finishing a communicator's work, after which it takes no more calls. */
  public void finish(long comm) {
    call(NcclFunction.FINALIZE, comm);
  }

  /**
   * Frees a finished communicator. It waits until all that was sent has left, and for all work on
   * the GPU. It may also wait for this host's other ranks to finish.
   */
  public void destroy(long comm) {
    call(NcclFunction.DESTROY, comm);
  }

  /** Stops a communicator's kernels and frees it, which waits for all other work on the GPU. */
  public void abort(long comm) {
    call(NcclFunction.ABORT, comm);
  }

  /**
   * Returns whether the last call has been launched. {@code slot} is scratch space for one {@code
   * int}.
   */
  public boolean isReady(long comm, MemorySegment slot) {
    try {
      NcclFunction function = NcclFunction.GET_ASYNC_ERROR;
      check(function, (int) handle(function).invokeExact(comm, slot.address()));
    } catch (Throwable e) {
      throw unchecked(e);
    }
    int state = slot.get(JAVA_INT, 0);
    if (state != SUCCESS && state != IN_PROGRESS) {
      throw failure("NCCL", state);
    }
    return state == SUCCESS;
  }

  /** Makes the calls as one group, and leaves no group open on this thread even if they throw. */
  public void group(Runnable calls) {
    groupCall(NcclFunction.GROUP_START);
    try {
      calls.run();
    } catch (RuntimeException | Error e) {
      abandonGroup();
      throw e;
    }
    groupCall(NcclFunction.GROUP_END);
  }

  /**
   * Creates an operator that multiplies by the scalar at a host address, and stores it at the
   * address {@code slot}.
   */
  public void createPreMulSum(long slot, long scalar, int type, long comm) {
    try {
      NcclFunction function = NcclFunction.CREATE_PRE_MUL_SUM;
      int residence = NcclAbi.SCALAR_HOST_IMMEDIATE;
      check(function, (int) handle(function).invokeExact(slot, scalar, type, residence, comm));
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** Destroys an operator from {@link #createPreMulSum}. */
  public void destroyOperator(int op, long comm) {
    try {
      check(NcclFunction.DESTROY_OP, (int) handle(NcclFunction.DESTROY_OP).invokeExact(op, comm));
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** {@code ncclAllReduce}. */
  public void allReduce(long in, long out, long count, int type, int op, long comm, long stream) {
    twoInts(NcclFunction.ALL_REDUCE, in, out, count, type, op, comm, stream);
  }

  /** {@code ncclReduceScatter}. */
  public void reduceScatter(
      long in, long out, long count, int type, int op, long comm, long stream) {
    twoInts(NcclFunction.REDUCE_SCATTER, in, out, count, type, op, comm, stream);
  }

  /** {@code ncclReduce}. */
  public void reduce(
      long in, long out, long count, int type, int op, int root, long comm, long stream) {
    try {
      MethodHandle reduce = handle(NcclFunction.REDUCE);
      check(
          NcclFunction.REDUCE,
          (int) reduce.invokeExact(in, out, count, type, op, root, comm, stream));
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** {@code ncclBroadcast}. */
  public void broadcast(long in, long out, long bytes, int root, long comm, long stream) {
    twoInts(NcclFunction.BROADCAST, in, out, bytes, BYTES, root, comm, stream);
  }

  /** {@code ncclGather}, since {@link NcclAbi#HAS_ALL_TO_ALL}. */
  public void gather(long in, long out, long bytes, int root, long comm, long stream) {
    twoInts(NcclFunction.GATHER, in, out, bytes, BYTES, root, comm, stream);
  }

  /** {@code ncclScatter}, since {@link NcclAbi#HAS_ALL_TO_ALL}. */
  public void scatter(long in, long out, long bytes, int root, long comm, long stream) {
    twoInts(NcclFunction.SCATTER, in, out, bytes, BYTES, root, comm, stream);
  }

  /** {@code ncclAllGather}. */
  public void allGather(long in, long out, long bytes, long comm, long stream) {
    unrooted(NcclFunction.ALL_GATHER, in, out, bytes, comm, stream);
  }

  /** {@code ncclAlltoAll}, since {@link NcclAbi#HAS_ALL_TO_ALL}; never in place. */
  public void allToAll(long in, long out, long bytes, long comm, long stream) {
    unrooted(NcclFunction.ALL_TO_ALL, in, out, bytes, comm, stream);
  }

  /** {@code ncclSend}. */
  public void send(long data, long bytes, int peer, long comm, long stream) {
    transfer(NcclFunction.SEND, data, bytes, peer, comm, stream);
  }

  /** {@code ncclRecv}. */
  public void receive(long data, long bytes, int peer, long comm, long stream) {
    transfer(NcclFunction.RECEIVE, data, bytes, peer, comm, stream);
  }

  @Override
  public String toString() {
    return "NCCL " + NcclAbi.versionText(version) + " (" + location + ")";
  }

  private void twoInts(
      NcclFunction function, long in, long out, long count, int a, int b, long comm, long stream) {
    try {
      check(function, (int) handle(function).invokeExact(in, out, count, a, b, comm, stream));
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private void unrooted(
      NcclFunction function, long in, long out, long bytes, long comm, long stream) {
    try {
      check(function, (int) handle(function).invokeExact(in, out, bytes, BYTES, comm, stream));
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private void transfer(
      NcclFunction function, long data, long bytes, int peer, long comm, long stream) {
    try {
      check(function, (int) handle(function).invokeExact(data, bytes, BYTES, peer, comm, stream));
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private void groupCall(NcclFunction function) {
    try {
      check(function, (int) handle(function).invokeExact());
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  // The result is ignored: it only repeats the error that is being thrown.
  private void abandonGroup() {
    var _ = invoke(NcclFunction.GROUP_END);
  }

  private void call(NcclFunction function, Object... arguments) {
    check(function, (int) invoke(function, arguments));
  }

  private Object invoke(NcclFunction function, Object... arguments) {
    try {
      return handle(function).invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private void check(NcclFunction function, int result) {
    if (result != SUCCESS && result != IN_PROGRESS) {
      throw failure(function.symbol, result);
    }
  }

  private CclException failure(String what, int result) {
    String detail = text(NcclFunction.GET_LAST_ERROR, 0L);
    return new CclException(
        what
            + " failed: "
            + text(NcclFunction.GET_ERROR_STRING, result)
            + (detail.isEmpty() ? "" : "; NCCL's last warning was \"" + detail + "\""));
  }

  @SuppressWarnings("restricted")
  private String text(NcclFunction function, Object argument) {
    long address = (long) invoke(function, argument);
    return address == 0
        ? ""
        : MemorySegment.ofAddress(address).reinterpret(Integer.MAX_VALUE).getString(0).strip();
  }

  private void bind(NativeLibrary library, NcclFunction function) {
    handles[function.ordinal()] = library.function(function.symbol, function.descriptor());
  }

  private MethodHandle handle(NcclFunction function) {
    return Objects.requireNonNull(handles[function.ordinal()], function.symbol);
  }
}
