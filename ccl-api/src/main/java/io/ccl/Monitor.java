package io.ccl;

import io.ccl.internal.Engine;
import io.ccl.internal.Totals;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The running totals and the listeners of a communicator. Its successors share this object, so a
 * service registers it once:
 *
 * {@snippet :
 * ManagementFactory.getPlatformMBeanServer()
 *     .registerMBean(world.monitor(), new ObjectName("io.ccl:type=Communicator,name=world"));
 * }
 */
public final class Monitor implements CommunicatorMXBean {
  private final List<CommunicatorListener> listeners = new CopyOnWriteArrayList<>();
  private final Executor dispatcher;
  private volatile Engine engine;

  Monitor(Engine engine) {
    this.engine = engine;
    String name = engine.settings().threadName("ccl-listener");
    // Its one thread ends as soon as it has no event, so a monitor needs no closing.
    this.dispatcher =
        new ThreadPoolExecutor(
            0,
            1,
            0,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            Thread.ofPlatform().daemon().name(name).factory());
  }

  /** Starts to watch a communicator, which succeeds the last one if there is a change. */
  void watch(Engine next, @Nullable MembershipChange change) {
    engine = next;
    if (change != null) {
      tell(listener -> listener.membershipChanged(change));
    }
    next.setFailureListener(failure -> tell(listener -> listener.failed(failure)));
  }

  /** Tells a listener of the events from now on. */
  public void addListener(CommunicatorListener listener) {
    listeners.add(Objects.requireNonNull(listener, "listener"));
  }

  /** Tells a listener of no later event. */
  public void removeListener(CommunicatorListener listener) {
    listeners.remove(listener);
  }

  private void tell(Consumer<CommunicatorListener> event) {
    for (CommunicatorListener listener : listeners) {
      dispatcher.execute(
          () -> {
            try {
              event.accept(listener);
            } catch (RuntimeException e) {
              String text = engine.settings().logLine("A communicator's listener threw");
              System.getLogger("io.ccl").log(System.Logger.Level.WARNING, text, e);
            }
          });
    }
  }

  @Override
  public String getJobName() {
    return engine.settings().jobName();
  }

  @Override
  public String getName() {
    return engine.name();
  }

  @Override
  public int getRank() {
    return engine.rank();
  }

  @Override
  public int getSize() {
    return engine.size();
  }

  @Override
  public boolean isFailed() {
    return engine.hasFailed();
  }

  @Override
  public long getCollectiveCalls() {
    return totals().collectives;
  }

  @Override
  public long getMessageCalls() {
    return totals().messages;
  }

  @Override
  public long getBytesSent() {
    return totals().bytesSent;
  }

  @Override
  public long getBytesReceived() {
    return totals().bytesReceived;
  }

  @Override
  public long getWaitedNanos() {
    return totals().waitedNanos.get();
  }

  @Override
  public long getFailures() {
    return totals().failures;
  }

  @Override
  public long getReconfigurations() {
    return totals().reconfigurations;
  }

  private Totals totals() {
    // The totals are plain fields, which a loop could otherwise read only once.
    VarHandle.acquireFence();
    return engine.totals();
  }
}
