package io.ccl.backend.ucx;

import io.ccl.CclException;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Calls the {@link UcpFunction}s. Use it only once {@link UcxLibrary#load} has succeeded. */
final class Ucp {
  /**
   * The address of a C function that ignores its arguments. UCX treats an endpoint's failure as
   * fatal unless there is a callback; ccl learns of it from the status of its requests.
   */
  static final long NO_OP = Linker.nativeLinker().defaultLookup().findOrThrow("getpid").address();

  private static final MethodHandle CONFIG_READ = UcpFunction.CONFIG_READ.bind();
  private static final MethodHandle CONFIG_MODIFY = UcpFunction.CONFIG_MODIFY.bind();
  private static final MethodHandle CONFIG_RELEASE = UcpFunction.CONFIG_RELEASE.bind();
  private static final MethodHandle INIT = UcpFunction.INIT.bind();
  private static final MethodHandle CLEANUP = UcpFunction.CLEANUP.bind();
  private static final MethodHandle WORKER_CREATE = UcpFunction.WORKER_CREATE.bind();
  private static final MethodHandle WORKER_DESTROY = UcpFunction.WORKER_DESTROY.bind();
  private static final MethodHandle GET_ADDRESS = UcpFunction.GET_ADDRESS.bind();
  private static final MethodHandle RELEASE_ADDRESS = UcpFunction.RELEASE_ADDRESS.bind();
  private static final MethodHandle PROGRESS = UcpFunction.PROGRESS.bind();
  private static final MethodHandle ENDPOINT_CREATE = UcpFunction.ENDPOINT_CREATE.bind();
  private static final MethodHandle ENDPOINT_CLOSE = UcpFunction.ENDPOINT_CLOSE.bind();
  private static final MethodHandle ENDPOINT_FLUSH = UcpFunction.ENDPOINT_FLUSH.bind();
  private static final MethodHandle SEND = UcpFunction.SEND.bind();
  private static final MethodHandle SEND_SYNC = UcpFunction.SEND_SYNC.bind();
  private static final MethodHandle RECEIVE = UcpFunction.RECEIVE.bind();
  private static final MethodHandle PROBE = UcpFunction.PROBE.bind();
  private static final MethodHandle STATUS = UcpFunction.STATUS.bind();
  private static final MethodHandle CANCEL = UcpFunction.CANCEL.bind();
  private static final MethodHandle FREE = UcpFunction.FREE.bind();
  private static final MethodHandle STATUS_STRING = UcpFunction.STATUS_STRING.bind();

  /** A class of its own, so that using it binds nothing. */
  static final class Errors {
    private Errors() {}

    /** Converts what a method handle threw to an unchecked exception, or throws an error. */
    static RuntimeException unchecked(Throwable thrown) {
      if (thrown instanceof Error error) {
        throw error;
      }
      return thrown instanceof RuntimeException e ? e : new IllegalStateException(thrown);
    }
  }

  private Ucp() {}

  static void check(byte status, String what) {
    if (status != UcxAbi.UCS_OK) {
      throw new CclException(
          "UCX cannot "
              + what
              + ": "
              + describe(status)
              + "; `ucx_info -d` lists this host's transports and devices, and UCX_LOG_LEVEL=diag"
              + " says more");
    }
  }

  @SuppressWarnings("restricted")
  static String describe(long status) {
    return MemorySegment.ofAddress(statusString((byte) status))
        .reinterpret(Long.MAX_VALUE)
        .getString(0);
  }

  static byte configRead(long prefix, long file, long config) {
    try {
      return (byte) CONFIG_READ.invokeExact(prefix, file, config);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static byte configModify(long config, long name, long value) {
    try {
      return (byte) CONFIG_MODIFY.invokeExact(config, name, value);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static void configRelease(long config) {
    try {
      CONFIG_RELEASE.invokeExact(config);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static byte init(int major, int minor, long parameters, long config, long context) {
    try {
      return (byte) INIT.invokeExact(major, minor, parameters, config, context);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static void cleanup(long context) {
    try {
      CLEANUP.invokeExact(context);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static byte workerCreate(long context, long parameters, long worker) {
    try {
      return (byte) WORKER_CREATE.invokeExact(context, parameters, worker);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static void workerDestroy(long worker) {
    try {
      WORKER_DESTROY.invokeExact(worker);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static byte getAddress(long worker, long address, long length) {
    try {
      return (byte) GET_ADDRESS.invokeExact(worker, address, length);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static void releaseAddress(long worker, long address) {
    try {
      RELEASE_ADDRESS.invokeExact(worker, address);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static int progress(long worker) {
    try {
      return (int) PROGRESS.invokeExact(worker);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static byte endpointCreate(long worker, long parameters, long endpoint) {
    try {
      return (byte) ENDPOINT_CREATE.invokeExact(worker, parameters, endpoint);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static long endpointClose(long endpoint, long parameters) {
    try {
      return (long) ENDPOINT_CLOSE.invokeExact(endpoint, parameters);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static long endpointFlush(long endpoint, long parameters) {
    try {
      return (long) ENDPOINT_FLUSH.invokeExact(endpoint, parameters);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static long send(long endpoint, long buffer, long bytes, long tag, long parameters) {
    try {
      return (long) SEND.invokeExact(endpoint, buffer, bytes, tag, parameters);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static long sendSync(long endpoint, long buffer, long bytes, long tag, long parameters) {
    try {
      return (long) SEND_SYNC.invokeExact(endpoint, buffer, bytes, tag, parameters);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static long receive(long worker, long buffer, long bytes, long tag, long mask, long parameters) {
    try {
      return (long) RECEIVE.invokeExact(worker, buffer, bytes, tag, mask, parameters);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static long probe(long worker, long tag, long mask, int remove, long info) {
    try {
      return (long) PROBE.invokeExact(worker, tag, mask, remove, info);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static byte status(long request) {
    try {
      return (byte) STATUS.invokeExact(request);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static void cancel(long worker, long request) {
    try {
      CANCEL.invokeExact(worker, request);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static void free(long request) {
    try {
      FREE.invokeExact(request);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }

  static long statusString(byte status) {
    try {
      return (long) STATUS_STRING.invokeExact(status);
    } catch (Throwable e) {
      throw Errors.unchecked(e);
    }
  }
}
