package io.ccl.backend.aeron;

import io.aeron.exceptions.AeronException;
import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.Group;
import io.ccl.spi.Lane;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Starts a rank's driver when its first communicator opens, and opens transports on it. */
final class AeronRankBackend implements RankBackend {
  private record Running(AeronNode node, Medium medium, ConductorThread conductor) {}

  private static final long RETRY_NANOS = 50_000_000;

  /** Roughly how many descriptors a driver opens when it starts. */
  private static final int DRIVER_DESCRIPTORS = 16;

  private final HostDevices devices = new HostDevices();
  private final MediaType kind;
  private final RankContext context;
  private final AeronSettings settings;
  private @Nullable Running running;
  private boolean closed;

  AeronRankBackend(MediaType kind, RankContext context, AeronSettings settings) {
    this.kind = kind;
    this.context = context;
    this.settings = settings;
  }

  @Override
  public <T> RankDevice<T> device(DataType<T> type) {
    return devices.device(type);
  }

  @Override
  public boolean supports(DataType<?> type) {
    return true;
  }

  @Override
  public RankTransport connect(Group group) {
    for (int rank = 0; kind == MediaType.IPC && rank < group.size(); rank++) {
      if (group.host(rank) != group.host(0)) {
        throw new CclException(
            "aeron-ipc joins the ranks of one host, but ranks 0 and "
                + rank
                + " are on different hosts; use aeron-udp or tcp");
      }
    }
    // Before any rank starts a driver, so that all ranks measure the same free space.
    int termBytes = agreeOnTermBytes(group);
    GroupIds ids = new GroupIds(group.secret());
    try {
      return open(start(group, ids), group, ids, termBytes);
    } catch (Exception e) {
      // Aeron throws undeclared checked exceptions. If an interrupt caused this one, report the
      // interrupt.
      if (Thread.currentThread().isInterrupted()) {
        group.checkAlive();
      }
      String remedy =
          ResourceCheck.isOutOfDescriptors(e) && !String.valueOf(e.getMessage()).contains("ulimit")
              ? "; " + ResourceCheck.RAISE_LIMIT
              : "";
      if (remedy.isEmpty()
          && e instanceof RuntimeException known
          && !(e instanceof AeronException)) {
        throw known;
      }
      throw new CclException(kind.backendName() + " cannot open: " + e.getMessage() + remedy, e);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (running != null) {
      running.conductor().close();
      running.medium().close();
      running.node().close();
      running = null;
    }
  }

  /**
   * Agrees on a term length. If there is no room but closed communicators will soon free some, it
   * waits. All ranks decide from the same gathered probes.
   */
  private int agreeOnTermBytes(Group group) {
    while (true) {
      List<HostProbe> probes =
          group.allGather(probeHost().encode()).stream().map(HostProbe::decode).toList();
      try {
        return TermBudget.termBytes(kind, probes, group::host);
      } catch (CclException noRoom) {
        if (probes.stream().noneMatch(HostProbe::freesSoon)) {
          throw noRoom;
        }
      }
      LockSupport.parkNanos(RETRY_NANOS);
      group.checkAlive();
    }
  }

  private RankTransport open(Running rank, Group group, GroupIds ids, int termBytes) {
    AeronNode node = rank.node();
    List<InboundStream> inbounds = new ArrayList<>();
    StreamErrors.Watch errors = node.errors().watch(ids, group.size());
    try {
      // Subscribe before the addresses are exchanged, so that no peer can publish too early.
      for (int peer = 0; peer < group.size(); peer++) {
        for (Lane lane : List.of(Lane.COLLECTIVE, Lane.MESSAGE)) {
          InboundStream inbound = new InboundStream(node.own(), kind);
          inbounds.add(inbound);
          if (peer != group.rank()) {
            String channel = rank.medium().inboundChannel();
            inbound.subscribe(
                node, channel, ids.stream(group.rank()), ids.session(lane, peer), group);
          }
        }
      }
      List<byte[]> addresses = group.allGather(rank.medium().encodedAddress());
      GroupChannels channels =
          rank.medium().openChannels(group, ids, addresses, termBytes, inbounds);
      int self = group.rank();
      return new AeronTransport(
          kind,
          node,
          errors,
          channels,
          inbounds,
          (lane, peer) -> {
            String channel =
                channels.channel(peer)
                    + ("|session-id=" + ids.session(lane, self))
                    + ("|term-length=" + termBytes)
                    + "|sparse=false";
            OutboundStream.Address address =
                new OutboundStream.Address(lane, peer, channel, ids.stream(peer));
            return new OutboundStream(node, channels, kind, address, settings.silence());
          },
          termBytes);
    } catch (Throwable e) {
      errors.close();
      node.lock().lock();
      try {
        inbounds.forEach(node::closeOnceEnded);
      } finally {
        node.lock().unlock();
      }
      throw e;
    }
  }

  private synchronized HostProbe probeHost() {
    Path directory = settings.externalDriver().orElse(settings.shmDirectory());
    if (running != null) {
      running.node().restoreDirectory();
    }
    // Unlike a FileStore, a File needs no descriptor to report free space.
    File location = directory.toFile();
    if (!location.exists()) {
      String setting = settings.externalDriver().isPresent() ? "CCL_AERON_DIR" : "CCL_SHM_DIR";
      throw new CclException(
          kind.backendName()
              + " cannot use the directory "
              + directory
              + " ("
              + setting
              + "): it does not exist");
    }
    return new HostProbe(
        running == null && settings.externalDriver().isEmpty(),
        running != null && running.node().mayHoldClosedLogs(),
        settings.termBytes(),
        location.getUsableSpace(),
        directory.toString());
  }

  /**
   * Waits for enough descriptors to start a driver. If the shortage lasts, it returns and the start
   * fails.
   */
  private void awaitDescriptors(Group group) {
    ShortageTimer shortage = new ShortageTimer(settings.shortage());
    while (!ResourceCheck.hasDescriptors(DRIVER_DESCRIPTORS) && !shortage.hasLastedTooLong()) {
      LockSupport.parkNanos(RETRY_NANOS);
      group.checkAlive();
    }
  }

  private synchronized Running start(Group group, GroupIds ids) {
    if (closed) {
      throw new IllegalStateException("the " + kind.backendName() + " backend is closed");
    }
    if (running == null) {
      awaitDescriptors(group);
      AeronNode node = new AeronNode(settings);
      Medium medium = null;
      try {
        medium =
            kind == MediaType.IPC
                ? new IpcMedium(node)
                : new UdpMedium(node, settings, context.address(), group, ids);
        ConductorThread conductor =
            new ConductorThread(
                node, medium, context.settings().threadName("ccl-aeron-" + context.rank()));
        conductor.start();
        running = new Running(node, medium, conductor);
      } catch (Throwable e) {
        if (medium != null) {
          medium.close();
        }
        node.close();
        throw e;
      }
    }
    return running;
  }
}
