package io.ccl.backend.nccl.cuda;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import jcuda.NativePointerObject;

/**
 * Reads and sets the native address that a JCuda handle hides. NCCL and interop need raw addresses,
 * and reusing a handle saves an allocation in each call.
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

  static <H extends NativePointerObject> H setAddress(H handle, long address) {
    ADDRESS.set(handle, address);
    return handle;
  }
}
