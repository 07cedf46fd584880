package io.ccl.backend.nccl.cuda;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.backend.nccl.CudaInterop;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import io.ccl.spi.Settings;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One rank's GPU, with its memory, stream and kernels. */
public final class CudaRank implements RankBackend {
  static final String LIBRARY = "cuda.library";
  private static final String DEVICE = "cuda.device";
  private static final String POOL = "cuda.pool";

  /** The names of the settings that this package reads. */
  public static final Set<String> SETTINGS = Set.of(LIBRARY, DEVICE, POOL);

  private static final System.Logger LOG = System.getLogger(CudaRank.class.getName());

  private final Gpu gpu;
  private final CudaAllocator allocator;
  private final WorkQueue queue;
  private final List<RankDevice<?>> devices;
  private final Deque<Runnable> cleanUp = new ArrayDeque<>();

  /** Opens the GPU that the settings name, or else the local rank modulo the number of GPUs. */
  public CudaRank(Driver driver, RankContext context) {
    Settings settings = context.settings();
    int ordinal =
        settings
            .integer(DEVICE, 0, driver.gpuCount() - 1)
            .orElse(context.localRank() % driver.gpuCount());
    long idleLimit = settings.bytes(POOL, 256L << 20);
    JCudaLoader.load();
    this.gpu = new Gpu(ordinal, driver.captureMode());
    this.allocator = new CudaAllocator(gpu, idleLimit);
    try {
      allocator.watchContext();
      CudaStream stream = CudaStream.create(gpu);
      cleanUp.push(stream::destroy);
      CudaKernels kernels = new CudaKernels(gpu, stream);
      kernels.load();
      cleanUp.push(kernels::unload);
      this.queue = new WorkQueue(gpu, allocator, stream, kernels);
      cleanUp.push(queue::synchronize);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
    this.devices =
        DataType.values().stream()
            .<RankDevice<?>>map(type -> new CudaDevice<>(type, gpu, allocator, queue))
            .toList();
  }

  @Override
  @SuppressWarnings("unchecked") // The list is indexed by type code.
  public <T> RankDevice<T> device(DataType<T> type) {
    return (RankDevice<T>) devices.get(type.code());
  }

  @Override
  public boolean supports(DataType<?> type) {
    return true;
  }

  @Override
  public <E> Optional<E> extension(Class<E> type) {
    return type == CudaInterop.class
        ? Optional.of(type.cast(new CheckedInterop(gpu, queue, this)))
        : Optional.empty();
  }

  /** Returns the GPU, through which all driver calls are made. */
  public Gpu gpu() {
    return gpu;
  }

  /** Returns the allocator of device memory and pinned memory. */
  public CudaAllocator allocator() {
    return allocator;
  }

  /** Returns the queue for copies and kernels. */
  public WorkQueue queue() {
    return queue;
  }

  /** Returns false once other code has reset the context, after which no handle may be used. */
  public boolean contextExists() {
    return allocator.contextExists();
  }

  @Override
  public synchronized void close() {
    if (gpu.isClosed()) {
      return;
    }
    boolean contextExists = contextExists();
    while (contextExists && !cleanUp.isEmpty()) {
      try {
        cleanUp.pop().run();
      } catch (CclException e) {
        LOG.log(System.Logger.Level.DEBUG, "the card failed before it was closed", e);
      }
    }
    allocator.close(contextExists);
    gpu.close();
  }
}
