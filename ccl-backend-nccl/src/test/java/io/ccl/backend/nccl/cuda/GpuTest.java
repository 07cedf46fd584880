package io.ccl.backend.nccl.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.backend.nccl.standin.StandIns;
import io.ccl.spi.Settings;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(StandIns.class)
class GpuTest {
  /** An exception that cannot be wrapped in another, as on a full heap. */
  private static final class Unwrappable extends RuntimeException {
    private static final long serialVersionUID = 1;

    @Override
    public String getMessage() {
      throw new OutOfMemoryError("Java heap space");
    }
  }

  @Test
  @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aCallThatFailsOnAFullHeapReleasesTheThreadThatHandedItOver() {
    Driver driver = Driver.load(Settings.of(StandIns.options("nccl").build(), Map.of(), Map.of()));
    Gpu gpu = new Gpu(0, driver.captureMode());
    try (ExecutorService callThread = Executors.newSingleThreadExecutor()) {
      assertThrows(
          Unwrappable.class,
          () ->
              gpu.callOn(
                  callThread,
                  () -> {
                    throw new Unwrappable();
                  }));
      assertEquals(7, gpu.callOn(callThread, () -> 7));
    } finally {
      gpu.close();
    }
  }
}
