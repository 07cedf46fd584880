package io.ccl.backend.nccl.binding;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;

/**
 * The functions of {@code nccl.h} that ccl binds. In a signature, which begins with the result,
 * {@code i} is an {@code int} or enum, {@code l} a {@code size_t} or pointer, and {@code u} a
 * unique id by value.
 */
enum NcclFunction {
  GET_VERSION("ncclGetVersion", "i l"),
  GET_UNIQUE_ID("ncclGetUniqueId", "i l"),
  GET_ERROR_STRING("ncclGetErrorString", "l i"),
  GET_LAST_ERROR("ncclGetLastError", "l l"),
  INIT("ncclCommInitRankConfig", "i liuil"),
  SPLIT("ncclCommSplit", "i liill"),
  GET_ASYNC_ERROR("ncclCommGetAsyncError", "i ll"),
  FINALIZE("ncclCommFinalize", "i l"),
  DESTROY("ncclCommDestroy", "i l"),
  ABORT("ncclCommAbort", "i l"),
  GROUP_START("ncclGroupStart", "i "),
  GROUP_END("ncclGroupEnd", "i "),
  CREATE_PRE_MUL_SUM("ncclRedOpCreatePreMulSum", "i lliil"),
  DESTROY_OP("ncclRedOpDestroy", "i il"),
  ALL_REDUCE("ncclAllReduce", "i llliill"),
  REDUCE_SCATTER("ncclReduceScatter", "i llliill"),
  REDUCE("ncclReduce", "i llliiill"),
  BROADCAST("ncclBroadcast", "i llliill"),
  ALL_GATHER("ncclAllGather", "i lllill"),
  SEND("ncclSend", "i lliill"),
  RECEIVE("ncclRecv", "i lliill"),
  ALL_TO_ALL("ncclAlltoAll", "i lllill", NcclAbi.HAS_ALL_TO_ALL),
  GATHER("ncclGather", "i llliill", NcclAbi.HAS_ALL_TO_ALL),
  SCATTER("ncclScatter", "i llliill", NcclAbi.HAS_ALL_TO_ALL);

  final String symbol;
  final int since;
  private final String signature;

  NcclFunction(String symbol, String signature) {
    this(symbol, signature, NcclAbi.OLDEST);
  }

  NcclFunction(String symbol, String signature, int since) {
    this.symbol = symbol;
    this.signature = signature;
    this.since = since;
  }

  FunctionDescriptor descriptor() {
    return FunctionDescriptor.of(
        layout(signature.charAt(0)),
        signature.chars().skip(2).mapToObj(NcclFunction::layout).toArray(MemoryLayout[]::new));
  }

  private static MemoryLayout layout(int letter) {
    return switch (letter) {
      case 'i' -> JAVA_INT;
      case 'l' -> JAVA_LONG;
      default ->
          MemoryLayout.structLayout(
              MemoryLayout.sequenceLayout(NcclAbi.UNIQUE_ID_BYTES, JAVA_BYTE));
    };
  }
}
