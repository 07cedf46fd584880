package io.ccl.backend.aeron;

import io.aeron.CncFileDescriptor;
import io.aeron.driver.Configuration;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.ccl.CclException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.agrona.ErrorHandler;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.ringbuffer.ManyToOneRingBuffer;
import org.agrona.concurrent.ringbuffer.RingBuffer;

/**
 * A media driver with no thread of its own. A driver thread competes with spinning ranks for the
 * cores, which costs milliseconds a message.
 */
final class EmbeddedDriver {
  private static final long TIMER_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /**
   * The interval between status messages. If one is lost, a sender with a full window stalls until
   * the next.
   */
  private static final long STATUS_NANOS = TimeUnit.MILLISECONDS.toNanos(25);

  private final DriverDirectory directory;
  private final MediaDriver driver;
  private final Agent agent;
  private final RingBuffer commands;

  private EmbeddedDriver(DriverDirectory directory, MediaDriver driver) {
    this.directory = directory;
    this.driver = driver;
    // Use the agent directly: its invoker closes the driver on any error in an interrupted thread.
    this.agent = driver.sharedAgentInvoker().agent();
    // The counters' ByteBuffer covers the whole command (CnC) file.
    ByteBuffer file = driver.context().countersMetaDataBuffer().byteBuffer();
    this.commands =
        new ManyToOneRingBuffer(
            CncFileDescriptor.createToDriverBuffer(
                file, CncFileDescriptor.createMetaDataBuffer(file)));
  }

  static EmbeddedDriver launch(
      AeronSettings settings, ErrorHandler errors, SetupEndpoint.Gate setups) {
    DriverDirectory directory = null;
    try {
      directory = DriverDirectory.create(settings.shmDirectory());
      MediaDriver.Context context = context(settings.silence().toNanos()).errorHandler(errors);
      context.receiveChannelEndpointSupplier(
          (channel, dispatcher, status, owner) ->
              new SetupEndpoint(channel, dispatcher, status, owner, setups));
      context.aeronDirectoryName(directory.path().toString());
      return new EmbeddedDriver(directory, MediaDriver.launch(context));
    } catch (IOException | RuntimeException e) {
      if (directory != null) {
        directory.close();
      }
      if (ResourceCheck.isOutOfDescriptors(e)) {
        throw new CclException(
            "cannot start Aeron's media driver (" + e + "): " + ResourceCheck.RAISE_LIMIT, e);
      }
      throw new CclException(
          "cannot start Aeron's media driver in "
              + settings.shmDirectory()
              + " (CCL_SHM_DIR): "
              + e,
          e);
    }
  }

  DriverDirectory directory() {
    return directory;
  }

  /** Returns whether a client's command is waiting. Handling it may create a log. */
  boolean hasCommands() {
    return commands.producerPosition() != commands.consumerPosition();
  }

  /** Runs one duty cycle, and returns whether it found work. */
  boolean invoke() throws Exception {
    return agent.doWork() > 0;
  }

  void close() {
    try {
      driver.close();
    } finally {
      directory.close();
    }
  }

  private static MediaDriver.Context context(long silenceNanos) {
    // All five timeouts derive from one value. If some were shorter than others, a paused rank
    // could reconnect and miss messages.
    return new MediaDriver.Context()
        .clientLivenessTimeoutNs(silenceNanos)
        .imageLivenessTimeoutNs(silenceNanos)
        .publicationConnectionTimeoutNs(silenceNanos)
        .publicationUnblockTimeoutNs(2 * silenceNanos)
        .driverTimeoutMs(TimeUnit.NANOSECONDS.toMillis(silenceNanos))
        .threadingMode(ThreadingMode.INVOKER)
        .asyncTaskExecutorThreads(0)
        .reResolutionCheckIntervalNs(0)
        .timerIntervalNs(TIMER_NANOS)
        .statusMessageTimeoutNs(STATUS_NANOS)
        .counterValuesBufferLength(Configuration.COUNTERS_VALUES_BUFFER_LENGTH_MIN)
        .performStorageChecks(true)
        .lowStorageWarningThreshold(0);
  }
}
