package io.ccl.backend.aeron;

import io.aeron.Aeron;
import io.aeron.CncFileDescriptor;
import io.aeron.RethrowingErrorHandler;
import io.ccl.CclException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;
import org.agrona.concurrent.NoOpLock;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one media driver. Whoever uses its {@link Aeron} holds the {@link Hub}'s lock.
 */
final class Client {
  private static final long HOUSEKEEPING_NANOS = 1_000_000;
  private static final int MAX_EVENTS = 1024;

  private final Aeron aeron;
  private final Agent conductor;
  private final LongConsumer logUnlinker;
  private final Consumer<Throwable> onUnmappedLog;
  private String lastError = "its media driver has gone";
  private volatile @Nullable String ending;

  /**
   * Connects.
   *
   * @param logUnlinker takes the registration id of a log that all of its users have mapped
   * @param onUnmappedLog takes the failure to map a log, whose stream then never opens
   */
  Client(
      Path directory,
      Duration silence,
      LongConsumer logUnlinker,
      Consumer<Throwable> onUnmappedLog) {
    this.onUnmappedLog = onUnmappedLog;
    this.logUnlinker = logUnlinker;
    // Aeron would wait for the file to appear.
    if (!Files.isRegularFile(directory.resolve(CncFileDescriptor.CNC_FILE))) {
      throw new CclException(
          "no Aeron media driver is to be seen in "
              + directory
              + "; CCL_AERON_DIR must name a running driver's directory, and ranks on aeron-ipc"
              + " must share CCL_SHM_DIR and run as one user");
    }
    // The default error handler ends the JVM, and a subscriber's would skip the fragment.
    this.aeron =
        Aeron.connect(
            new Aeron.Context()
                .aeronDirectoryName(directory.toString())
                .clientName("ccl")
                .driverTimeoutMs(silence.toMillis())
                .useConductorAgentInvoker(true)
                .clientLock(NoOpLock.INSTANCE)
                .idleSleepDurationNs(HOUSEKEEPING_NANOS)
                .preTouchMappedMemory(true)
                .errorHandler(this::onError)
                .subscriberErrorHandler(RethrowingErrorHandler.INSTANCE));
    this.conductor = aeron.conductorAgentInvoker().agent();
  }

  Aeron aeron() {
    return aeron;
  }

  /** Returns why the connection has ended, if it has. Any thread may ask. */
  @Nullable String ending() {
    return ending;
  }

  void unlinkLog(long registrationId) {
    logUnlinker.accept(registrationId);
  }

  /**
   * Takes in the driver's events. The agent is called rather than its invoker, which on losing the
   * driver would unmap memory that a transport's thread may be reading.
   */
  void service() {
    try {
      int events = 0;
      while (ending == null && events < MAX_EVENTS && conductor.doWork() > 0) {
        events++;
      }
    } catch (AgentTerminationException e) {
      ending = lastError;
    } catch (Exception e) {
      onError(e);
    }
  }

  void close() {
    aeron.close();
  }

  private void onError(Throwable error) {
    lastError = String.valueOf(error.getMessage());
    // A log that is gone belonged to a stream that has closed.
    if (error.getCause() instanceof IOException cause && !(cause instanceof NoSuchFileException)) {
      onUnmappedLog.accept(cause);
    }
    DriverDirectory.LOG.log(Level.DEBUG, "an Aeron client reports", error);
  }
}
