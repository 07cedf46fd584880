package io.ccl.backend.ucx;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/**
 * The functions of UCX that ccl binds. In a signature, which begins with the result, {@code b} is a
 * {@code ucs_status_t}, {@code i} an {@code int}, {@code l} a pointer or 64 bits, and {@code v}
 * nothing.
 */
enum UcpFunction {
  CONFIG_READ("ucp_config_read", "b lll"),
  CONFIG_MODIFY("ucp_config_modify", "b lll"),
  CONFIG_RELEASE("ucp_config_release", "v l"),
  INIT("ucp_init_version", "b iilll"),
  CLEANUP("ucp_cleanup", "v l"),
  WORKER_CREATE("ucp_worker_create", "b lll"),
  WORKER_DESTROY("ucp_worker_destroy", "v l"),
  GET_ADDRESS("ucp_worker_get_address", "b lll"),
  RELEASE_ADDRESS("ucp_worker_release_address", "v ll"),
  PROGRESS("ucp_worker_progress", "i l"),
  ENDPOINT_CREATE("ucp_ep_create", "b lll"),
  ENDPOINT_CLOSE("ucp_ep_close_nbx", "l ll"),
  ENDPOINT_FLUSH("ucp_ep_flush_nbx", "l ll"),
  SEND("ucp_tag_send_nbx", "l lllll"),
  SEND_SYNC("ucp_tag_send_sync_nbx", "l lllll"),
  RECEIVE("ucp_tag_recv_nbx", "l llllll"),
  PROBE("ucp_tag_probe_nb", "l lllil"),
  STATUS("ucp_request_check_status", "b l"),
  CANCEL("ucp_request_cancel", "v ll"),
  FREE("ucp_request_free", "v l"),
  STATUS_STRING("ucs_status_string", "l b");

  final String symbol;
  final String signature;

  UcpFunction(String symbol, String signature) {
    this.symbol = symbol;
    this.signature = signature;
  }

  @SuppressWarnings("restricted")
  MethodHandle bind() {
    MemoryLayout[] arguments =
        signature.chars().skip(2).mapToObj(UcpFunction::layout).toArray(MemoryLayout[]::new);
    return Linker.nativeLinker()
        .downcallHandle(
            UcxLibrary.load().findOrThrow(symbol),
            signature.charAt(0) == 'v'
                ? FunctionDescriptor.ofVoid(arguments)
                : FunctionDescriptor.of(layout(signature.charAt(0)), arguments));
  }

  private static MemoryLayout layout(int letter) {
    return switch (letter) {
      case 'b' -> ValueLayout.JAVA_BYTE;
      case 'i' -> ValueLayout.JAVA_INT;
      default -> ValueLayout.JAVA_LONG;
    };
  }
}
