package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.run;
import static io.ccl.tests.api.ThreadRanks.until;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.MembershipChange;
import io.ccl.MismatchException;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that join over real sockets, each on a thread of this JVM. */
class ReconfigureTest {
  @TempDir Path directory;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Communicator> opened = new CopyOnWriteArrayList<>();
  private CclOptions job;

  @AfterEach
  void closeAll() {
    opened.forEach(world -> world.abort("the test is over"));
    opened.forEach(Communicator::close);
    threads.shutdownNow();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyFirstRankIsReplacedOneAfterAnother(boolean atPort) throws Exception {
    String place = atPort ? "127.0.0.1:" + freePort() : directory.toString();
    List<Communicator> ranks = form(2, options().rendezvous(place));
    for (int round = 0; round < 4; round++) {
      List<Communicator> old = ranks;
      Future<Communicator> newcomer = apply(job.toBuilder());
      Future<?> leaver = threads.submit(() -> old.getFirst().membership().leave());
      Communicator survivor = keep(old.getLast().reconfigure(2));
      leaver.get();
      old.getLast().close();
      ranks = List.of(survivor, newcomer.get());
      assertSums(ranks);
      MembershipChange change = survivor.membership().change().orElseThrow();
      assertEquals(
          "2 ranks became 2: old ranks [0] left, and new ranks [1] joined", change.toString());
      assertEquals(OptionalInt.of(1), change.previousRank(0));
      assertEquals(
          change.toString(), ranks.getLast().membership().change().orElseThrow().toString());
    }
    each(
        ranks,
        world -> {
          world.close();
          return 0;
        });
    try (Stream<Path> files = Files.list(directory)) {
      assertEquals(List.of(), files.toList());
    }
  }

  @Test
  void aNewcomerThatCannotWorkIsRefusedAndHarmsNoOne() throws Exception {
    String place = "127.0.0.1:" + freePort();
    List<Communicator> ranks = form(2, options().rendezvous(place).setting("elastic", "true"));
    assertMentions(failure(apply(job.toBuilder().setting("token", "wrong"))), "another token");
    assertMentions(
        failure(apply(job.toBuilder().setting("reproducible", "true"))),
        "CCL_REPRODUCIBLE is \"false\" in the job but \"true\" here");
    CclOptions founder = job.toBuilder().setting("elastic", "false").rank(1).worldSize(2).build();
    assertMentions(
        assertThrows(CclException.class, () -> Ccl.join(founder)),
        "already running",
        "CCL_RANK=new");
    assertEquals(
        List.of(false, false), each(ranks, world -> world.membership().pendingChanges().any()));
    assertSums(ranks);
  }

  @Test
  void anElasticRankThatStartsAgainJoinsTheRunningJob() throws Exception {
    List<Communicator> ranks = form(1, options().setting("elastic", "true"));
    Future<Communicator> again =
        threads.submit(() -> keep(Ccl.join(job.toBuilder().rank(0).worldSize(1).build())));
    assertSums(List.of(keep(ranks.getFirst().reconfigure(2)), again.get()));
  }

  @Test
  void aNewcomerWaitsAsASpareWhileTheJobIsFull() throws Exception {
    List<Communicator> first = form(2, options().setting("max.ranks", "3"));
    List<Future<Communicator>> newcomers = List.of(apply(job.toBuilder()), apply(job.toBuilder()));
    assertThrows(IllegalArgumentException.class, () -> first.getFirst().reconfigure(4));
    List<Communicator> full = new ArrayList<>(each(first, world -> keep(world.reconfigure(3))));
    until(() -> newcomers.stream().anyMatch(Future::isDone));
    Future<Communicator> spare = newcomers.get(newcomers.getFirst().isDone() ? 1 : 0);
    full.add(newcomers.get(newcomers.getFirst().isDone() ? 0 : 1).get());
    assertEquals(
        List.of(0, 0, 0), each(full, world -> world.membership().pendingChanges().joining()));
    assertFalse(spare.isDone());
    full.get(1).abort("out of biscuits");
    full.remove(1).close();
    List<Communicator> mended = new ArrayList<>(each(full, world -> keep(world.reconfigure(3))));
    mended.add(spare.get());
    assertSums(mended);
  }

  @Test
  void afterATimeoutTheSurvivorsMayAskForFewerAndKeepTheNewcomerThatCame() throws Exception {
    List<Communicator> ranks = form(2, options().setting("elastic", "true"));
    Future<Communicator> newcomer = apply(job.toBuilder());
    until(() -> each(ranks, world -> world.membership().pendingChanges().any()).getFirst());
    List<Communicator> next =
        new ArrayList<>(
            each(
                ranks,
                world -> {
                  world.setTimeout(Duration.ofMillis(700));
                  assertMentions(
                      assertThrows(
                          CclTimeoutException.class, () -> world.reconfigure(3 + world.rank())),
                      "needs 4 ranks and has 3");
                  world.setTimeout(ThreadRanks.DEADLINE);
                  return keep(world.reconfigure(1));
                }));
    next.add(newcomer.get());
    assertSums(next);
    assertEquals(List.of(2), next.getFirst().membership().change().orElseThrow().joined());
  }

  @Test
  void aNewcomerThatGivesUpWaitingIsLeftOut() throws Exception {
    List<Communicator> ranks = form(2, options().setting("elastic", "true"));
    assertMentions(
        failure(apply(job.toBuilder().timeout(Duration.ofMillis(500)))),
        "CCL_TIMEOUT",
        "to join the job");
    assertSums(each(ranks, world -> keep(world.reconfigure(2))));
  }

  @Test
  void aJobThatCannotGrowSaysWhyAtOnce() throws Exception {
    run(
        2,
        world -> {
          assertMentions(assertThrows(CclException.class, () -> world.reconfigure(3)), "threads");
          try (Communicator same = world.reconfigure(2)) {
            assertEquals(1, same.allReduce(same.rank(), ReduceOp.SUM));
          }
        });
    each(
        form(2, options()),
        world -> {
          Communicator child = keep(world.duplicate());
          assertMentions(
              assertThrows(CclException.class, () -> child.reconfigure(3)), "only the world");
          return 0;
        });
    CclOptions noToken =
        CclOptions.builder().setting("rank", "new").rendezvous(directory.toString()).build();
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> Ccl.join(noToken)), "CCL_TOKEN");
  }

  @Test
  void reconfiguringCutsNoEarlierCallShortAndHidesNoMismatch() {
    run(
        3,
        first -> {
          Communicator world = first;
          for (int round = 0; round < 30; round++) {
            int[] data = new int[100_000];
            data[99_999] = world.rank() == 0 ? round : -1;
            world.broadcast(data, 0);
            assertEquals(round, data[99_999]);
            try (Communicator old = world) {
              world = old.reconfigure(3);
            }
          }
          Communicator last = world;
          assertThrows(
              MismatchException.class,
              () -> {
                last.broadcast(new int[1], last.rank());
                last.reconfigure(1);
              });
        });
  }

  @Test
  void shrinkSaysWhoLeft() {
    run(
        3,
        world -> {
          assertTrue(world.membership().change().isEmpty());
          if (world.rank() == 1) {
            world.abort();
            return;
          }
          try (Communicator rest = world.shrink()) {
            MembershipChange change = rest.membership().change().orElseThrow();
            assertEquals(List.of(1), change.left());
            assertEquals(List.of(), change.joined());
            assertEquals(OptionalInt.of(2), change.previousRank(1));
          }
        });
  }

  private CclOptions.Builder options() {
    return ThreadRanks.options()
        .setting("token", "a test's token")
        .rendezvous(directory.toString());
  }

  private List<Communicator> form(int size, CclOptions.Builder options) {
    job = options.build();
    return each(
        IntStream.range(0, size).boxed().toList(),
        rank -> keep(Ccl.join(job.toBuilder().rank(rank).worldSize(size).build())));
  }

  /** With a token and a rendezvous, a process that has no rank is a newcomer. */
  private Future<Communicator> apply(CclOptions.Builder options) {
    return threads.submit(() -> keep(Ccl.join(options.build())));
  }

  private Communicator keep(Communicator world) {
    opened.add(world);
    return world;
  }

  private void assertSums(List<Communicator> ranks) {
    assertEquals(
        IntStream.range(0, ranks.size()).boxed().toList(),
        ranks.stream().map(Communicator::rank).toList());
    for (long sum : each(ranks, world -> world.allReduce(1L << world.rank(), ReduceOp.SUM))) {
      assertEquals((1L << ranks.size()) - 1, sum);
    }
  }

  private <A, R> List<R> each(List<A> ranks, Function<A, R> body) {
    return ranks.stream()
        .map(rank -> CompletableFuture.supplyAsync(() -> body.apply(rank), threads))
        .toList()
        .stream()
        .map(CompletableFuture::join)
        .toList();
  }

  private static Throwable failure(Future<?> join) {
    return assertInstanceOf(
        CclException.class, assertThrows(ExecutionException.class, join::get).getCause());
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
