package io.ccl.backend.ucx;

import static io.ccl.backend.ucx.UcxAbi.struct;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl.DataType;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.backend.ucx.UcxAbi.Field;
import io.ccl.spi.Group;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import io.ccl.spi.Settings;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import java.util.Optional;

/** The UCX backend on one rank: a context, which the workers of its communicators share. */
final class UcxRank implements RankBackend {
  static final String TRANSPORTS = "ucx.transports";
  static final String DEVICES = "ucx.devices";

  private final HostDevices devices = new HostDevices();
  private final long context;
  private final ProgressTimer timer;
  private boolean closed;

  UcxRank(RankContext rank) {
    UcxLibrary.load();
    String threadName = rank.settings().threadName("ccl-ucx-" + rank.rank());
    context = openContext(rank);
    timer = new ProgressTimer(threadName);
  }

  private static long openContext(RankContext rank) {
    Settings settings = rank.settings();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      Ucp.check(Ucp.configRead(0, 0, result.address()), "read its UCX_ variables");
      long config = result.get(JAVA_LONG, 0);
      try {
        // A job on one host listens on no other interface.
        boolean loopback =
            rank.address().isLoopbackAddress() && System.getenv("UCX_NET_DEVICES") == null;
        modify(arena, config, "TLS", settings.text(TRANSPORTS));
        modify(
            arena,
            config,
            "NET_DEVICES",
            settings.text(DEVICES).or(() -> loopback ? Optional.of("lo") : Optional.empty()));
        MemorySegment parameters =
            struct(
                arena,
                UcxAbi.UCP_PARAM_FIELD_FEATURES
                    | UcxAbi.UCP_PARAM_FIELD_TAG_SENDER_MASK
                    | UcxAbi.UCP_PARAM_FIELD_MT_WORKERS_SHARED
                    | UcxAbi.UCP_PARAM_FIELD_ESTIMATED_NUM_EPS);
        Field.FEATURES.set(parameters, UcxAbi.UCP_FEATURE_TAG);
        Field.TAG_SENDER_MASK.set(parameters, Wire.SENDER_MASK);
        Field.MT_WORKERS_SHARED.set(parameters, 1);
        Field.ESTIMATED_NUM_EPS.set(parameters, rank.size());
        Ucp.check(
            Ucp.init(
                UcxAbi.API_MAJOR, UcxAbi.API_MINOR, parameters.address(), config, result.address()),
            "start with these CCL_UCX_TRANSPORTS and CCL_UCX_DEVICES");
        return result.get(JAVA_LONG, 0);
      } finally {
        Ucp.configRelease(config);
      }
    }
  }

  private static void modify(Arena arena, long config, String name, Optional<String> list) {
    if (list.isPresent()) {
      MemorySegment value =
          arena.allocateFrom(list.get().replaceAll("\\s", "").toLowerCase(Locale.ROOT));
      Ucp.check(
          Ucp.configModify(config, arena.allocateFrom(name).address(), value.address()),
          "set UCX_" + name);
    }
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
    Worker worker = newWorker();
    try {
      UcxTransport transport =
          new UcxTransport(
              group, worker, group.allGather(worker.address()), () -> timer.remove(worker));
      timer.add(worker);
      return transport;
    } catch (Throwable e) {
      worker.destroy();
      throw e;
    }
  }

  private synchronized Worker newWorker() {
    if (closed) {
      throw new IllegalStateException("the ucx backend is closed");
    }
    return new Worker(context);
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      // A worker that is still open would crash the JVM on a freed context, so that one is kept.
      if (timer.close().isEmpty()) {
        Ucp.cleanup(context);
      }
    }
  }
}
