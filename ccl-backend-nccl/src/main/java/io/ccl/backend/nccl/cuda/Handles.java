package io.ccl.backend.nccl.cuda;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import jcuda.NativePointerObject;

/**
 * Reads and sets the address within JCuda's handles, which hide it. NCCL and interop need raw
 * addresses, and a handle that can be aimed again saves an object a call.
 */
final class Handles {
  private static final VarHandle ADDRESS;

  static {
    try {
      ADDRESS =
          MethodHandles.privateLookupIn(NativePointerObject.class, MethodHandles.lookup())
              .findVarHandle(NativePointerObject.class, "nativePointer", long.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private Handles() {}

  static long address(NativePointerObject handle) {
    return (long) ADDRESS.get(handle);
  }

  static <H extends NativePointerObject> H aim(H handle, long address) {
    ADDRESS.set(handle, address);
    return handle;
  }
}
