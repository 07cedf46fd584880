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
  private static final int MAX_SETTLING_PUMPS = 4096;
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
  private final List<BooleanSupplier> chores = new ArrayList<>();
  private final FileOpenerThread opener = new FileOpenerThread();
  private final ResourceCheck resources = new ResourceCheck();
  private final StreamErrors faults;
  private final ShortageTimer commands;
  // Allocated in advance, so that running the driver allocates nothing.
  private final Runnable takeCommands = this::takeCommands;
  private final Runnable serviceClient = this::serviceClient;
  private @Nullable DriverClient toService;
  private boolean driverWorked;
  private long pumps;
  private long tendedNanos = System.nanoTime();
  private volatile boolean keepAliveOverdue;
  private volatile long closedLogsEndNanos = System.nanoTime();

  AeronNode(AeronSettings settings) {
    this.settings = settings;
    this.faults = new StreamErrors(settings);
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

  /** Returns the client of the driver in a directory, connecting on first use. */
  DriverClient client(Path driverDirectory) {
    lock.lock();
    try {
      DriverClient client = clientsByDirectory.get(driverDirectory);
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

  /**
   * Unlinks the driver's command files. Call it once every client that will need this driver has
   * connected.
   */
  void seal() {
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
  void noteClosedLogs() {
    closedLogsEndNanos = System.nanoTime() + LOGS_LINGER_NANOS;
  }

  boolean mayHoldClosedLogs() {
    return closedLogsEndNanos - System.nanoTime() > 0;
  }

  StreamErrors faults() {
    return faults;
  }

  /** Throws if this rank's own driver has gone. */
  void checkDriver() {
    String ending = own.ending();
    if (ending != null) {
      throw lostDriver(ending);
    }
  }

  CclException lostDriver(String reason) {
    return new CclException("this rank lost its Aeron media driver: " + reason);
  }

  /** Returns a new timer for a step that is postponed by a shortage. */
  ShortageTimer newShortage() {
    return new ShortageTimer(settings.shortage());
  }

  /**
   * Returns whether there are enough heap and descriptors to map a log. The caller holds the lock.
   */
  boolean canOpen() {
    return resources.suffice();
  }

  /** Returns why {@link #canOpen} is false. The caller holds the lock. */
  Throwable lack() {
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
   * Closes a stream now if it has ended, and otherwise in a later {@link #settle}. The caller holds
   * the lock.
   */
  void closeOnceEnded(InboundStream inbound) {
    long deadlineNanos = System.nanoTime() + settings.silence().toNanos();
    BooleanSupplier chore = () -> inbound.tryClose(deadlineNanos);
    if (!chore.getAsBoolean()) {
      chores.add(chore);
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
            takeEvents(clients.get(i));
          }
        } else if (own.hasEvents()) {
          takeEvents(own);
        }
        pumps++;
      } finally {
        lock.unlock();
      }
    }
  }

  /** Runs the driver and all clients until they are idle, unless another thread is doing so. */
  void settle() {
    settle(false);
  }

  /**
   * The {@link ConductorThread}'s duty cycle: like {@link #settle}, and also sends idle clients'
   * keep-alives.
   */
  void tend() {
    long now = System.nanoTime();
    if (settle(true)) {
      tendedNanos = now;
    } else if (now - tendedNanos > KEEP_ALIVE_NANOS) {
      // A thread that pumps continuously nearly always holds the lock, so ask it to send the
      // keep-alives.
      tendedNanos = now;
      keepAliveOverdue = true;
    }
  }

  private boolean settle(boolean keepAlive) {
    boolean locked = lock.tryLock();
    if (locked) {
      try {
        // Wait for two idle cycles in a row: the driver's conductor hands work to its receiver for
        // the next cycle.
        for (int i = 0, idle = 0; i < MAX_SETTLING_PUMPS && idle < 2; i++) {
          idle = invokeDriver() ? 0 : idle + 1;
        }
        for (int i = 0; i < clients.size(); i++) {
          DriverClient client = clients.get(i);
          if (client.hasEvents()) {
            takeEvents(client);
          } else if (keepAlive) {
            client.service();
          }
        }
        for (int i = chores.size() - 1; i >= 0 && resources.hasHeap(); i--) {
          if (chores.get(i).getAsBoolean()) {
            chores.remove(i);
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
    return new DriverClient(driverDirectory, settings, logUnlinker, faults);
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
      commands.end();
    } else if (!commands.lasts()) {
      return false;
    }
    opener.run(takeCommands);
    return driverWorked;
  }

  private void takeCommands() {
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
        faults.failAll(e);
      }
    } catch (Error e) {
      faults.failAll(e);
    } catch (Exception e) {
      onDriverError(e);
    }
    return false;
  }

  /**
   * Has a client process its events, unless heap or descriptors are short. If the shortage lasts,
   * it processes them anyway, which fails the streams that they open.
   */
  private void takeEvents(DriverClient client) {
    if (!client.hasEvents() || resources.suffice()) {
      client.shortage().end();
    } else if (!client.shortage().lasts()) {
      return;
    }
    toService = client;
    opener.run(serviceClient);
  }

  private void serviceClient() {
    Objects.requireNonNull(toService).service();
  }

  private void admitSetup(int session, Runnable handler) {
    StreamErrors.Watch watch = faults.of(session);
    if (watch == null) {
      return; // The stream is for a closed transport, or for another job.
    }
    if (!resources.suffice()) {
      if (watch.setups().lasts()) {
        watch.fail(lack());
      }
      return;
    }
    watch.setups().end();
    try {
      restoreDirectory();
      opener.run(handler);
    } catch (UncheckedIOException | StorageSpaceException | Error e) {
      watch.fail(e);
    }
  }

  private void onDriverError(Throwable error) {
    // Debug level only: a client is told when its own command fails, and anyone can provoke the
    // other errors with a
    // datagram.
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
