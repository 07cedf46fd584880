package io.ccl.backend.aeron;

import io.aeron.Aeron;
import io.aeron.CncFileDescriptor;
import io.aeron.RethrowingErrorHandler;
import io.ccl.CclException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.function.LongConsumer;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.NoOpLock;
import org.agrona.concurrent.broadcast.BroadcastBufferDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one media driver. Its {@link Aeron} may be used only under the {@link
 * AeronNode}'s lock.
 */
final class DriverClient {
  private static final long HOUSEKEEPING_NANOS = 1_000_000;
  private static final int MAX_EVENTS = 1024;

  /** How many open transports publish through it. The node's lock guards it. */
  int transports;

  private final Aeron aeron;
  private final Agent conductor;
  private final LongConsumer logUnlinker;
  private final StreamErrors errors;
  private final AtomicBuffer events;
  private final int eventsTailIndex;
  private final ShortageTimer shortage;
  private long eventsTaken = -1;
  private String lastError = "its media driver has gone";
  private volatile @Nullable String endReason;

  /**
   * Connects to the driver in a directory.
   *
   * @param logUnlinker is given a log's registration id once all of the log's users have mapped it
   */
  DriverClient(
      Path directory, AeronSettings settings, LongConsumer logUnlinker, StreamErrors errors) {
    this.errors = errors;
    this.shortage = new ShortageTimer(settings.shortage());
    this.logUnlinker = logUnlinker;
    // Check first, because Aeron would wait for the file to appear.
    if (!Files.isRegularFile(directory.resolve(CncFileDescriptor.CNC_FILE))) {
      throw new CclException(
          "no Aeron media driver is to be seen in "
              + directory
              + "; CCL_AERON_DIR must name a running driver's directory, and ranks on aeron-ipc"
              + " must share CCL_SHM_DIR and run as one user");
    }
    // Aeron's default error handler exits the JVM, and its default for subscribers skips the
    // fragment.
    this.aeron =
        Aeron.connect(
            new Aeron.Context()
                .aeronDirectoryName(directory.toString())
                .clientName("ccl")
                .driverTimeoutMs(settings.silence().toMillis())
                .useConductorAgentInvoker(true)
                .clientLock(NoOpLock.INSTANCE)
                .idleSleepDurationNs(HOUSEKEEPING_NANOS)
                .preTouchMappedMemory(true)
                .errorHandler(this::onError)
                .subscriberErrorHandler(RethrowingErrorHandler.INSTANCE));
    this.conductor = aeron.conductorAgentInvoker().agent();
    // The counters' ByteBuffer covers the whole command (CnC) file.
    ByteBuffer file = aeron.context().countersMetaDataBuffer().byteBuffer();
    this.events =
        CncFileDescriptor.createToClientsBuffer(file, CncFileDescriptor.createMetaDataBuffer(file));
    this.eventsTailIndex =
        events.capacity()
            - BroadcastBufferDescriptor.TRAILER_LENGTH
            + BroadcastBufferDescriptor.TAIL_COUNTER_OFFSET;
  }

  Aeron aeron() {
    return aeron;
  }

  /** Returns why the connection has ended, or null. Thread-safe. */
  @Nullable String endReason() {
    return endReason;
  }

  void unlinkLog(long registrationId) {
    logUnlinker.accept(registrationId);
  }

  /** Returns a number that grows with each event that the driver sends. */
  long eventsSent() {
    return events.getLongVolatile(eventsTailIndex);
  }

  /**
   * Returns whether there are events for {@link #service} to process. Any of them may map a log.
   */
  boolean hasEvents() {
    return endReason == null && eventsSent() != eventsTaken;
  }

  /** Returns the timer of how long this client's events have been postponed. */
  ShortageTimer shortage() {
    return shortage;
  }

  /**
   * Processes the driver's events, and sends it a keep-alive.
   *
   * <p>It calls the agent directly, not through its invoker. On losing the driver, the invoker
   * would unmap memory that a transport's thread may be reading.
   */
  void service() {
    try {
      if (endReason == null) {
        long sent = eventsSent();
        int taken = 0;
        while (taken < MAX_EVENTS && conductor.doWork() > 0) {
          taken++;
        }
        eventsTaken = taken < MAX_EVENTS ? sent : eventsTaken;
      }
    } catch (AgentTerminationException e) {
      endReason = lastError;
    } catch (Exception e) {
      onError(e);
    } catch (Error e) {
      // The event that was being handled is lost. Its stream is unknown, so fail them all.
      if (hasEvents()) {
        errors.failAll(e);
      }
    }
  }

  void close() {
    endReason = "its Aeron client is closed";
    aeron.close();
  }

  private void onError(Throwable error) {
    lastError = String.valueOf(error.getMessage());
    // A missing log file is no error: its stream has already closed.
    if (error.getCause() instanceof IOException cause && !(cause instanceof NoSuchFileException)) {
      errors.failStream(error, cause);
    }
    SafeLog.debug("an Aeron client reports", error);
  }
}
