package io.ccl.backend.nccl.cuda;

import static jcuda.driver.CUresult.CUDA_ERROR_UNKNOWN;
import static jcuda.driver.CUresult.CUDA_SUCCESS;
import static jcuda.driver.JCudaDriver.cuCtxGetCurrent;
import static jcuda.driver.JCudaDriver.cuCtxGetDevice;
import static jcuda.driver.JCudaDriver.cuCtxPopCurrent;
import static jcuda.driver.JCudaDriver.cuCtxPushCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRelease;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuGetErrorString;

import io.ccl.CclException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;
import jcuda.CudaException;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUresult;

/**
 * One rank's reference to a GPU's primary context. Every JCuda call goes through it. Hot paths keep
 * their lambdas in fields, so that they allocate nothing.
 */
public final class Gpu {
  private static final System.Logger LOG = System.getLogger(Gpu.class.getName());

  private final int ordinal;
  private final CaptureMode captureMode;
  private final CUdevice device = new CUdevice();
  private final CUcontext context = new CUcontext();
  private final CUcontext discarded = new CUcontext();
  private final IntSupplier push = this::push;
  private final IntSupplier pop = this::pop;
  private final ExecutorService platformThreads =
      Executors.newCachedThreadPool(Thread.ofPlatform().name("ccl-cuda").daemon().factory());
  private volatile boolean closed;

  Gpu(int ordinal, CaptureMode captureMode) {
    this.captureMode = captureMode;
    this.ordinal = ordinal;
    check("cuDeviceGet", result(() -> cuDeviceGet(device, ordinal)));
    check("cuDevicePrimaryCtxRetain", result(() -> cuDevicePrimaryCtxRetain(context, device)));
  }

  /** Returns the GPU's number among those that this process may use. */
  public int ordinal() {
    return ordinal;
  }

  /**
   * Runs native calls on one OS thread with the context current, and returns their result. A
   * virtual thread could change carriers between two calls, so it delegates them to a platform
   * thread.
   */
  public int call(IntSupplier calls) {
    checkOpen();
    if (Thread.currentThread().isVirtual()) {
      return callOn(platformThreads, calls);
    }
    check("cuCtxPushCurrent", result(push));
    int mode = captureMode.exchange(CaptureMode.RELAXED);
    try {
      return result(calls);
    } finally {
      captureMode.exchange(mode);
      check("cuCtxPopCurrent", result(pop));
    }
  }

  /** As {@link #call}, on a platform thread of the executor's. An interrupt stays pending. */
  public int callOn(Executor executor, IntSupplier calls) {
    DelegatedCalls delegated = new DelegatedCalls(() -> call(calls));
    executor.execute(delegated);
    return delegated.await();
  }

  /** Returns another reference to the context, which keeps it until that one is closed too. */
  public Gpu retain() {
    return new Gpu(ordinal, captureMode);
  }

  /** As {@link #run}, with another context current. */
  void runIn(CUcontext other, String function, IntSupplier call) {
    run(
        function,
        () -> {
          check("cuCtxPushCurrent", result(() -> cuCtxPushCurrent(other)));
          try {
            return call.getAsInt();
          } finally {
            check("cuCtxPopCurrent", result(pop));
          }
        });
  }

  /** Returns the context that is current on this thread, or the primary one if none is. */
  CUcontext currentContext() {
    CUcontext current = new CUcontext();
    check("cuCtxGetCurrent", result(() -> cuCtxGetCurrent(current)));
    return Handles.address(current) == 0 ? context : current;
  }

  /** Returns the number of the GPU that a context is on. */
  int ordinalOf(CUcontext other) {
    CUdevice found = new CUdevice();
    runIn(other, "cuCtxGetDevice", () -> cuCtxGetDevice(found));
    return (int) Handles.address(found);
  }

  /** Makes a driver call, and throws if it fails. */
  void run(String function, IntSupplier call) {
    check(function, call(call));
  }

  /** Makes a driver call that frees a resource. A failure is only logged. */
  void release(String function, IntSupplier call) {
    try {
      run(function, call);
    } catch (CclException e) {
      LOG.log(System.Logger.Level.DEBUG, "could not release a CUDA resource", e);
    }
  }

  void check(String function, int result) {
    if (result != CUDA_SUCCESS) {
      String[] text = {"no description"};
      var _ = result(() -> cuGetErrorString(result, text));
      throw new CclException(
          "%s failed on card %d: %s (%s)"
              .formatted(function, ordinal, text[0], CUresult.stringFor(result)));
    }
  }

  long context() {
    return Handles.address(context);
  }

  void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the last communicator of this rank is closed");
    }
  }

  boolean isClosed() {
    return closed;
  }

  /** Gives up this reference to the context. */
  public void close() {
    closed = true;
    platformThreads.shutdown();
    var _ = result(() -> cuDevicePrimaryCtxRelease(device));
  }

  private int push() {
    return cuCtxPushCurrent(context);
  }

  private int pop() {
    return cuCtxPopCurrent(discarded);
  }

  // Converts a CudaException back to its result code. An application that also uses JCuda may have
  // enabled exceptions, which affects the whole JVM.
  private static int result(IntSupplier call) {
    try {
      return call.getAsInt();
    } catch (CudaException e) {
      int result = 1;
      while (result < CUDA_ERROR_UNKNOWN && !CUresult.stringFor(result).equals(e.getMessage())) {
        result++;
      }
      return result;
    }
  }
}
