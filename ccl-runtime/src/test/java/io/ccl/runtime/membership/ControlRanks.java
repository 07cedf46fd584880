package io.ccl.runtime.membership;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** The jobs of a test's ranks, on threads or sockets, with helpers that act as an engine would. */
public final class ControlRanks implements AutoCloseable {
  public enum Mode {
    THREADS,
    SOCKETS
  }

  public interface Body<V> {
    V run(int rank) throws Exception;
  }

  public final List<Job> jobs;

  public ControlRanks(List<Job> jobs) {
    this.jobs = jobs;
  }

  /** The settings are names and values in turn. */
  public static ControlRanks start(Mode mode, int size, String... settings) throws Exception {
    if (mode == Mode.THREADS) {
      return new ControlRanks(Jobs.ofThreads(size, settings(options(settings).build(), Map.of())));
    }
    Path directory = Files.createTempDirectory("ccl-test");
    List<Job> jobs = each(size, rank -> join(rank, size, directory.toString(), settings));
    Files.delete(directory);
    return new ControlRanks(jobs);
  }

  public static CclOptions.Builder options(String... settings) {
    CclOptions.Builder options = CclOptions.builder().setting("timeout", "60s");
    for (int i = 0; i < settings.length; i += 2) {
      options.setting(settings[i], settings[i + 1]);
    }
    return options;
  }

  public static Settings settings(CclOptions options, Map<String, String> environment) {
    return Settings.of(options, Map.of(), environment);
  }

  public static Job join(int rank, int size, String rendezvous, String... settings) {
    return join(options(settings).rank(rank).worldSize(size).rendezvous(rendezvous), Map.of());
  }

  public static Job join(CclOptions.Builder options, Map<String, String> environment) {
    return Jobs.join(
        options.build(), settings(options.build(), environment), environment, Map.of());
  }

  public static <V> Future<V> fork(Callable<V> task) {
    FutureTask<V> future = new FutureTask<>(task);
    Thread.ofPlatform().daemon().start(future);
    return future;
  }

  public static <V> V result(Future<V> future) throws Exception {
    try {
      return future.get(90, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
  }

  public static <V> List<V> each(int size, Body<V> body) throws Exception {
    List<Future<V>> futures =
        IntStream.range(0, size).mapToObj(rank -> fork(() -> body.run(rank))).toList();
    List<V> results = new ArrayList<>();
    for (Future<V> future : futures) {
      results.add(result(future));
    }
    return results;
  }

  public static List<Integer> upTo(int size) {
    return IntStream.range(0, size).boxed().toList();
  }

  /** Returns a port below those that the system hands out, so that it stays free. */
  public static int freePort() {
    while (true) {
      int port = ThreadLocalRandom.current().nextInt(10_000, 20_000);
      try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        return port;
      } catch (IOException taken) {
        // Another will do.
      }
    }
  }

  public static CallSignature allReduce(long count) {
    return new CallSignature("allReduce", "FLOAT32", "SUM", count, CallSignature.NONE, "");
  }

  public static void begin(Membership member, CallSignature call) {
    member.calls().begin(call, call.fingerprint());
    member.calls().timeStart();
  }

  public static void call(Membership member, CallSignature call) {
    begin(member, call);
    member.calls().end(false);
  }

  /** Stalls in the latest call until the communicator fails. */
  public static CclException stall(Membership member, Integer... peers)
      throws InterruptedException {
    return stall(member, new Stall(true, "", List.of(peers), false, 0));
  }

  public static CclException stall(Membership member, Stall on) throws InterruptedException {
    long start = System.nanoTime();
    await(
        () -> {
          long nanos = System.nanoTime() - start;
          member.stalled(
              new Stall(on.inCollective(), on.description(), on.peers(), on.anyOf(), nanos));
          return member.failure() != null;
        });
    return member.failure();
  }

  public static CclException failure(Membership member) throws InterruptedException {
    await(() -> member.failure() != null);
    return member.failure();
  }

  public static void await(BooleanSupplier condition) throws InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(45);
    while (!condition.getAsBoolean()) {
      assertTrue(deadline - System.nanoTime() > 0, "the condition was not met in time");
      Thread.sleep(5);
    }
  }

  public static void assertSays(String words, Throwable failure) {
    assertTrue(failure.getMessage().contains(words), () -> "\"" + words + "\" in " + failure);
  }

  public Membership world(int rank) {
    return jobs.get(rank).world();
  }

  /** Ends a rank in good order. */
  public void finish(int rank) {
    world(rank).leave();
    jobs.get(rank).close();
  }

  @Override
  public void close() {
    jobs.forEach(job -> job.world().leave());
    jobs.reversed().forEach(Job::close);
  }
}
