package io.ccl.backend.aeron;

import io.aeron.CommonContext;
import io.aeron.exceptions.StorageSpaceException;
import io.ccl.CclException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * One rank's media driver and Aeron clients, shared by its communicators. They have no threads of
 * their own: any thread that needs progress runs them, under this node's lock. The transport's
 * non-blocking calls only use {@code tryLock}. Sending and receiving on an open stream need no
 * lock.
 *
 * <p>A step that may open a file runs on the {@link FileOpenerThread}, and is postponed while the
 * process is short of heap or descriptors (see {@link ResourceCheck}).
 */
final class AeronNode {
  private static final int MAX_CYCLES_UNTIL_IDLE = 4096;
  private static final long EXTERNAL_DRIVER_MILLIS = 10_000;
  private static final long LOGS_LINGER_NANOS = 10_000_000_000L;
  private static final long KEEP_ALIVE_NANOS = 250_000_000;

  private final ReentrantLock lock = new ReentrantLock();
  private final AeronSettings settings;
  private final @Nullable EmbeddedDriver driver;
  private final Path directory;
  private final DriverClient own;
  private final Map<Path, DriverClient> clientsByDirectory = new HashMap<>();
  private final List<DriverClient> clients = new ArrayList<>();
  private final List<BooleanSupplier> pendingCloses = new ArrayList<>();
  private final FileOpenerThread opener = new FileOpenerThread();
  private final ResourceCheck resources = new ResourceCheck();
  private final StreamErrors errors;
  private final ShortageTimer commands;
  // Allocated in advance, so that running the driver allocates nothing.
  private final Runnable processCommands = this::processCommands;
  private final Runnable serviceClient = this::serviceClient;
  private @Nullable DriverClient toService;
  private boolean driverWorked;
  private long pumps;
  private long backgroundRunNanos = System.nanoTime();
  private volatile boolean keepAliveOverdue;
  private volatile long closedLogsEndNanos = System.nanoTime();

  AeronNode(AeronSettings settings) {
    this.settings = settings;
    this.errors = new StreamErrors(settings);
    this.commands = new ShortageTimer(settings.shortage());
    SafeLog.prepare();
    EmbeddedDriver embedded =
        settings.externalDriver().isPresent()
            ? null
            : EmbeddedDriver.launch(settings, this::onDriverError, this::admitSetup);
    this.driver = embedded;
    try {
      opener.start();
      if (embedded == null) {
        this.directory = settings.externalDriver().orElseThrow();
        requireRunning(directory);
        this.own = connect(directory, _ -> {});
      } else {
        this.directory = embedded.directory().path();
        this.own = connect(directory, embedded.directory()::unlinkLog);
      }
    } catch (Throwable e) {
      opener.close();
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
  DriverClient own() {
    return own;
  }

  /** Returns the client of the driver in a directory for one more transport. */
  DriverClient client(Path driverDirectory) {
    lock.lock();
    try {
      DriverClient client = clientsByDirectory.get(driverDirectory);
      if (client == null) {
        closeClientsOfLostDrivers();
        client = connect(driverDirectory, _ -> {});
        clientsByDirectory.put(driverDirectory, client);
        clients.add(client);
      }
      client.transports++;
      return client;
    } finally {
      lock.unlock();
    }
  }

  /** Keeps a job that replaces ranks from holding on to the files of all that it ever had. */
  private void closeClientsOfLostDrivers() {
    for (DriverClient client : List.copyOf(clients)) {
      if (!client.equals(own) && client.endReason() != null && client.transports == 0) {
        clients.remove(client);
        clientsByDirectory.values().remove(client);
        client.close();
      }
    }
  }

  /**
   * Unlinks the driver's command files. Call it once every client that will need this driver has
   * connected.
   */
  void stopAcceptingClients() {
    if (driver != null) {
      driver.directory().unlinkCommandFiles();
    }
  }

  /** Makes the driver's directory again if it has been deleted. */
  void restoreDirectory() {
    if (driver != null) {
      driver.directory().restore();
    }
  }

  /** Records that a transport has closed. The driver frees its logs some time later. */
  void recordClosedLogs() {
    closedLogsEndNanos = System.nanoTime() + LOGS_LINGER_NANOS;
  }

  boolean mayHoldClosedLogs() {
    return closedLogsEndNanos - System.nanoTime() > 0;
  }

  StreamErrors errors() {
    return errors;
  }

  /** Throws if this rank's own driver has gone. */
  void checkDriver() {
    String endReason = own.endReason();
    if (endReason != null) {
      throw lostDriver(endReason);
    }
  }

  CclException lostDriver(String reason) {
    return new CclException("this rank lost its Aeron media driver: " + reason);
  }

  /** Returns a new timer for a step that is postponed by a shortage. */
  ShortageTimer newShortageTimer() {
    return new ShortageTimer(settings.shortage());
  }

  /**
   * Returns whether there are enough heap and descriptors to map a log. The caller holds the lock.
   */
  boolean canOpen() {
    return resources.canOpenLog();
  }

  /** Returns why {@link #canOpen} is false. The caller holds the lock. */
  Throwable shortageCause() {
    return resources.hasHeap()
        ? new IOException("Too many open files")
        : new OutOfMemoryError("Java heap space");
  }

  /**
   * Makes a call on a client. If the call might process a driver event, and so map a log, it runs
   * on the {@link FileOpenerThread}. The caller holds the lock.
   */
  void call(DriverClient client, Runnable call) {
    // An embedded driver sends no event while the lock is held.
    if (driver != null && client.equals(own) && !own.hasEvents()) {
      call.run();
    } else {
      opener.run(call);
    }
  }

  /**
   * Closes a stream now if it has ended, and otherwise in a later {@link #runUntilIdle}. The caller
   * holds the lock.
   */
  void closeOnceEnded(InboundStream inbound) {
    long deadlineNanos = System.nanoTime() + settings.silence().toNanos();
    BooleanSupplier tryClose = () -> inbound.tryClose(deadlineNanos);
    if (!tryClose.getAsBoolean()) {
      pendingCloses.add(tryClose);
    }
  }

  /** Runs one duty cycle, unless another thread is doing so. */
  void pump() {
    if (lock.tryLock()) {
      try {
        invokeDriver();
        if (keepAliveOverdue) {
          keepAliveOverdue = false;
          for (int i = 0; i < clients.size(); i++) {
            processEvents(clients.get(i));
          }
        } else if (own.hasEvents()) {
          processEvents(own);
        }
        pumps++;
      } finally {
        lock.unlock();
      }
    }
  }

  /** Runs the driver and all clients until they are idle, unless another thread is doing so. */
  void runUntilIdle() {
    runUntilIdle(false);
  }

  /**
   * The {@link ConductorThread}'s duty cycle: like {@link #runUntilIdle}, and also sends idle
   * clients' keep-alives.
   */
  void runInBackground() {
    long now = System.nanoTime();
    if (runUntilIdle(true)) {
      backgroundRunNanos = now;
    } else if (now - backgroundRunNanos > KEEP_ALIVE_NANOS) {
      // A thread that pumps continuously nearly always holds the lock, so ask it to send the
      // keep-alives.
      backgroundRunNanos = now;
      keepAliveOverdue = true;
    }
  }

  private boolean runUntilIdle(boolean keepAlive) {
    boolean locked = lock.tryLock();
    if (locked) {
      try {
        // Wait for two idle cycles in a row: the driver's conductor hands work to its receiver for
        // the next cycle.
        for (int i = 0, idle = 0; i < MAX_CYCLES_UNTIL_IDLE && idle < 2; i++) {
          idle = invokeDriver() ? 0 : idle + 1;
        }
        for (int i = 0; i < clients.size(); i++) {
          DriverClient client = clients.get(i);
          if (client.hasEvents()) {
            processEvents(client);
          } else if (keepAlive) {
            client.service();
          }
        }
        for (int i = pendingCloses.size() - 1; i >= 0 && resources.hasHeap(); i--) {
          if (pendingCloses.get(i).getAsBoolean()) {
            pendingCloses.remove(i);
          }
        }
      } finally {
        lock.unlock();
      }
    }
    return locked;
  }

  /** Returns roughly how many times {@link #pump} has run. It needs no lock. */
  long pumps() {
    return pumps;
  }

  void close() {
    lock.lock();
    boolean interrupted = Thread.interrupted();
    try {
      opener.close();
      CloseHelper.closeAll(clients.stream().<AutoCloseable>map(client -> client::close).toList());
    } finally {
      try {
        if (driver != null) {
          driver.close();
        }
      } finally {
        lock.unlock();
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }
  }

  private DriverClient connect(Path driverDirectory, LongConsumer logUnlinker) {
    return new DriverClient(driverDirectory, settings, logUnlinker, errors);
  }

  private boolean invokeDriver() {
    if (driver == null) {
      return false;
    }
    if (!driver.hasCommands()) {
      // A peer's command can still arrive during this cycle. If an interrupt makes it fail, the
      // peer sends it again.
      return runDriver(driver, false);
    }
    // Only heap is checked. Without descriptors the driver rejects a command, and the client sends
    // it again.
    if (resources.hasHeap()) {
      commands.reset();
    } else if (!commands.hasLastedTooLong()) {
      return false;
    }
    opener.run(processCommands);
    return driverWorked;
  }

  private void processCommands() {
    driverWorked = runDriver(Objects.requireNonNull(driver), true);
  }

  private boolean runDriver(EmbeddedDriver embedded, boolean hasCommands) {
    try {
      if (hasCommands) {
        embedded.directory().restore();
      }
      return embedded.invoke();
    } catch (OutOfMemoryError e) {
      // A lost datagram is retransmitted, but a command that was being handled is lost for good.
      if (hasCommands) {
        errors.failAll(e);
      }
    } catch (Error e) {
      errors.failAll(e);
    } catch (Exception e) {
      onDriverError(e);
    }
    return false;
  }

  /**
   * Has a client process its events, unless heap or descriptors are short. If the shortage lasts,
   * it processes them anyway, which fails the streams that they open.
   */
  private void processEvents(DriverClient client) {
    if (!client.hasEvents() || resources.canOpenLog()) {
      client.shortage().reset();
    } else if (!client.shortage().hasLastedTooLong()) {
      return;
    }
    toService = client;
    opener.run(serviceClient);
  }

  private void serviceClient() {
    Objects.requireNonNull(toService).service();
  }

  private void admitSetup(int session, Runnable handler) {
    StreamErrors.Watch watch = errors.of(session);
    if (watch == null) {
      return; // The stream is for a closed transport, or for another job.
    }
    if (!resources.canOpenLog()) {
      if (watch.setups().hasLastedTooLong()) {
        watch.fail(shortageCause());
      }
      return;
    }
    watch.setups().reset();
    try {
      restoreDirectory();
      opener.run(handler);
    } catch (UncheckedIOException | StorageSpaceException | Error e) {
      watch.fail(e);
    }
  }

  private void onDriverError(Throwable error) {
    // Debug level only: a client is told when its own command fails, and anyone can provoke the
    // other errors with a datagram.
    SafeLog.debug("Aeron's media driver reports", error);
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
