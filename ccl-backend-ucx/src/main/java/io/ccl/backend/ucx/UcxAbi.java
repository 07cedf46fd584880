package io.ccl.backend.ucx;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** The constants and layouts of {@code ucp.h} that ccl uses, on 64-bit Linux. */
final class UcxAbi {
  static final int API_MAJOR = 1;
  static final int API_MINOR = 13;

  static final int UCS_OK = 0;
  static final int UCS_INPROGRESS = 1;
  static final int UCS_ERR_LAST = -100;
  static final int UCS_THREAD_MODE_SERIALIZED = 1;
  static final int UCP_ERR_HANDLING_MODE_PEER = 1;
  static final int UCP_FEATURE_TAG = 1;
  static final int UCP_PARAM_FIELD_FEATURES = 1;
  static final int UCP_PARAM_FIELD_TAG_SENDER_MASK = 1 << 4;
  static final int UCP_PARAM_FIELD_MT_WORKERS_SHARED = 1 << 5;
  static final int UCP_PARAM_FIELD_ESTIMATED_NUM_EPS = 1 << 6;
  static final int UCP_WORKER_PARAM_FIELD_THREAD_MODE = 1;
  static final int UCP_EP_PARAM_FIELD_REMOTE_ADDRESS = 1;
  static final int UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE = 1 << 1;
  static final int UCP_EP_PARAM_FIELD_ERR_HANDLER = 1 << 2;
  static final int UCP_OP_ATTR_FIELD_FLAGS = 1 << 4;
  static final int UCP_OP_ATTR_FLAG_NO_IMM_CMPL = 1 << 16;
  static final int UCP_EP_CLOSE_FLAG_FORCE = 1;

  /**
   * More than any of the structs needs. Each starts with a mask of the fields that UCX may read.
   */
  static final int STRUCT_BYTES = 512;

  /** The fields that ccl sets, besides the masks. */
  enum Field {
    FEATURES("ucp_params_t", "features", 8, 8),
    TAG_SENDER_MASK("ucp_params_t", "tag_sender_mask", 40, 8),
    MT_WORKERS_SHARED("ucp_params_t", "mt_workers_shared", 48, 4),
    ESTIMATED_NUM_EPS("ucp_params_t", "estimated_num_eps", 56, 8),
    THREAD_MODE("ucp_worker_params_t", "thread_mode", 8, 4),
    ADDRESS("ucp_ep_params_t", "address", 8, 8),
    ERR_MODE("ucp_ep_params_t", "err_mode", 16, 4),
    ERR_HANDLER("ucp_ep_params_t", "err_handler.cb", 24, 8),
    OP_ATTR_MASK("ucp_request_param_t", "op_attr_mask", 0, 4),
    FLAGS("ucp_request_param_t", "flags", 4, 4);

    final String struct;
    final String member;
    final int offset;
    final int bytes;

    Field(String struct, String member, int offset, int bytes) {
      this.struct = struct;
      this.member = member;
      this.offset = offset;
      this.bytes = bytes;
    }

    void set(MemorySegment memory, long value) {
      if (bytes == Long.BYTES) {
        memory.set(ValueLayout.JAVA_LONG, offset, value);
      } else {
        memory.set(ValueLayout.JAVA_INT, offset, (int) value);
      }
    }
  }

  private UcxAbi() {}

  /** Returns a zeroed struct that starts with this 64-bit mask. */
  static MemorySegment struct(Arena arena, long fieldMask) {
    MemorySegment memory = arena.allocate(STRUCT_BYTES, Long.BYTES);
    memory.set(ValueLayout.JAVA_LONG, 0, fieldMask);
    return memory;
  }

  /** Returns whether a {@code ucs_status_ptr_t} is an error code rather than null or a request. */
  static boolean isError(long statusPointer) {
    return statusPointer < 0 && statusPointer >= UCS_ERR_LAST;
  }
}
