package io.ccl.backend.aeron;

import io.aeron.CommonContext;
import io.aeron.exceptions.StorageSpaceException;
import io.ccl.CclException;
import java.io.UncheckedIOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's media driver and clients, shared by its communicators. Whichever thread has a reason
 * runs them, under a lock that try-calls only ever try. Streams themselves need no lock.
 */
final class Hub {
  private static final int MAX_SETTLING_PUMPS = 4096;
  private static final long EXTERNAL_DRIVER_MILLIS = 10_000;
  private static final long LOGS_LINGER_NANOS = 10_000_000_000L;

  private final ReentrantLock lock = new ReentrantLock();
  private final AeronSettings settings;
  private final @Nullable EmbeddedDriver driver;
  private final Path directory;
  private final Client own;
  private final Map<Path, Client> clientsByDirectory = new HashMap<>();
  private final List<Client> clients = new ArrayList<>();
  private final List<BooleanSupplier> chores = new ArrayList<>();
  private long pumps;
  private volatile @Nullable Throwable fault;
  private volatile long closedLogsEndNanos = System.nanoTime();

  Hub(AeronSettings settings) {
    this.settings = settings;
    EmbeddedDriver embedded =
        settings.externalDriver().isPresent()
            ? null
            : EmbeddedDriver.launch(settings, this::onDriverError);
    this.driver = embedded;
    try {
      if (embedded == null) {
        this.directory = settings.externalDriver().orElseThrow();
        requireRunning(directory);
        this.own = connect(directory, _ -> {});
      } else {
        this.directory = embedded.directory().path();
        this.own = connect(directory, embedded.directory()::unlinkLog);
      }
    } catch (RuntimeException e) {
      if (embedded != null) {
        embedded.close();
      }
      throw e;
    }
    clientsByDirectory.put(directory, own);
    clients.add(own);
  }

  ReentrantLock lock() {
    return lock;
  }

  Path directory() {
    return directory;
  }

  /** Returns the client of this rank's own driver. */
  Client own() {
    return own;
  }

  /** Returns the client of the driver in a directory, connecting on first use. */
  Client client(Path driverDirectory) {
    lock.lock();
    try {
      Client client = clientsByDirectory.get(driverDirectory);
      if (client == null) {
        client = connect(driverDirectory, _ -> {});
        clientsByDirectory.put(driverDirectory, client);
        clients.add(client);
      }
      return client;
    } finally {
      lock.unlock();
    }
  }

  /** Says that every client that will ever need this rank's driver has connected. */
  void seal() {
    if (driver != null) {
      driver.directory().unlinkCommandFiles();
    }
  }

  /** Notes that a transport has closed. The driver frees its logs some time later. */
  void noteClosedLogs() {
    closedLogsEndNanos = System.nanoTime() + LOGS_LINGER_NANOS;
  }

  boolean mayHoldClosedLogs() {
    return closedLogsEndNanos - System.nanoTime() > 0;
  }

  /** Returns the last failure to make or map a log, which leaves some stream unable to open. */
  @Nullable Throwable fault() {
    return fault;
  }

  /** Returns the error that tells a user of a {@link #fault}, or of a refused publication. */
  CclException cannotOpenStream(Throwable cause) {
    return new CclException(
        "Aeron cannot open a stream: "
            + cause.getMessage()
            + "; if "
            + settings.externalDriver().orElse(settings.shmDirectory())
            + " is full, enlarge it, set CCL_SHM_DIR, or lower CCL_AERON_TERM_LENGTH",
        cause);
  }

  /** Closes a stream now, or as the hub settles. The caller holds the lock. */
  void closeOnceEnded(Inbound inbound) {
    long deadlineNanos = System.nanoTime() + settings.silence().toNanos();
    BooleanSupplier chore = () -> inbound.tryClose(deadlineNanos);
    if (!chore.getAsBoolean()) {
      chores.add(chore);
    }
  }

  /** Runs one duty cycle, unless another thread is doing so. */
  void pump() {
    if (lock.tryLock()) {
      // An interrupt would close a file that the driver is mapping for some other communicator.
      boolean interrupted = Thread.interrupted();
      try {
        invokeDriver();
        own.service();
        pumps++;
      } finally {
        release(interrupted);
      }
    }
  }

  /** Runs the driver and all clients until they are idle, unless another thread is doing so. */
  void settle() {
    if (lock.tryLock()) {
      boolean interrupted = Thread.interrupted();
      try {
        // Twice idle, because one cycle's conductor hands work to the next one's receiver.
        for (int i = 0, idle = 0; i < MAX_SETTLING_PUMPS && idle < 2; i++) {
          idle = invokeDriver() ? 0 : idle + 1;
        }
        for (int i = 0; i < clients.size(); i++) {
          clients.get(i).service();
        }
        chores.removeIf(BooleanSupplier::getAsBoolean);
      } finally {
        release(interrupted);
      }
    }
  }

  /** Returns about how often {@link #pump} has run. Any thread may ask, without the lock. */
  long pumps() {
    return pumps;
  }

  void close() {
    lock.lock();
    boolean interrupted = Thread.interrupted();
    try {
      clients.forEach(Client::close);
    } finally {
      if (driver != null) {
        driver.close();
      }
      release(interrupted);
    }
  }

  private Client connect(Path driverDirectory, LongConsumer logUnlinker) {
    return new Client(driverDirectory, settings.silence(), logUnlinker, error -> fault = error);
  }

  private boolean invokeDriver() {
    try {
      return driver != null && driver.invoke();
    } catch (InternalError pageFault) {
      // The JVM's word for a mapped page that the file system had no room for.
      fault = pageFault;
      return false;
    }
  }

  private void release(boolean interrupted) {
    lock.unlock();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void onDriverError(Throwable error) {
    if (error instanceof StorageSpaceException
        || error instanceof UncheckedIOException
        || error instanceof InternalError) {
      fault = error;
    }
    // Anyone can provoke the rest with a datagram, so they must not flood a log.
    DriverDirectory.LOG.log(Level.DEBUG, "Aeron's media driver reports", error);
  }

  private static void requireRunning(Path directory) {
    if (!CommonContext.isDriverActive(directory.toFile(), EXTERNAL_DRIVER_MILLIS, _ -> {})) {
      throw new CclException(
          "no Aeron media driver is running in "
              + directory
              + "; start one, or unset CCL_AERON_DIR to have one embedded");
    }
  }
}
