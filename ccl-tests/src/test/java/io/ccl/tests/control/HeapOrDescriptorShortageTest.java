package io.ccl.tests.control;

import static io.ccl.tests.control.MixedJob.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.PeerFailedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A rank that runs out of heap or file descriptors makes no rank hang, and is not reported dead.
 */
class HeapOrDescriptorShortageTest {
  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(strings = {"-XX:+UseG1GC", "-XX:+UseSerialGC"})
  void aHeapThatIsFullBetweenCallsFailsNothing(String collector) throws Exception {
    // Heartbeats are then 500 ms apart, so some fall in the time when the heap is full.
    try (MixedJob job = new MixedJob(directory, 2).set("heartbeat.timeout", "10s")) {
      startWithSmallHeap(job, collector, "heap-between-calls");
      job.run(0, world -> checkSum(world)).get();
      job.awaitOutput(1, "finished");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "-XX:+UseG1GC, allReduce, cpu",
    "-XX:+UseSerialGC, receive, cpu",
    "-XX:+UseSerialGC, allReduce, tcp"
  })
  void aRequestEndsThoughTheHeapWasFullAndThePeerIsToldWhy(
      String collector, String call, String backend) throws Exception {
    try (MixedJob job = new MixedJob(directory, 2).set("backend", backend)) {
      startWithSmallHeap(job, collector, "heap-while-pending", call);
      try (Communicator world = job.join(0)) {
        ProcessRank.checkSum(world);
        // The request's stall is reported every 50 ms, which takes memory.
        job.awaitOutput(1, "failed: ");
        PeerFailedException failure = assertThrows(PeerFailedException.class, world::barrier);
        assertEquals(1, failure.rank());
        assertSays("OutOfMemoryError", failure);
      }
    }
  }

  @Test
  void aBriefDescriptorShortageIsSurvived() throws Exception {
    try (MixedJob job = new MixedJob(directory, 3)) {
      startWithFewDescriptors(job, 500);
      List<Future<Communicator>> others =
          List.of(
              job.run(0, HeapOrDescriptorShortageTest::split),
              job.run(2, HeapOrDescriptorShortageTest::split));
      for (Future<Communicator> other : others) {
        other.get();
      }
      job.awaitOutput(1, "finished");
    }
  }

  @Test
  void aLastingDescriptorShortageFailsTheCallAndNamesTheLimit() throws Exception {
    try (MixedJob job = new MixedJob(directory, 3)) {
      startWithFewDescriptors(job, 600_000);
      Function<Communicator, CclException> body =
          world -> assertThrows(PeerFailedException.class, () -> split(world));
      for (Future<CclException> other : List.of(job.run(0, body), job.run(2, body))) {
        assertSays("ulimit -n", other.get());
      }
      job.awaitOutput(1, "ulimit -n");
    }
  }

  private static Communicator checkSum(Communicator world) {
    ProcessRank.checkSum(world);
    return world;
  }

  private static Communicator split(Communicator world) {
    world.duplicate().close();
    try (Communicator child = world.split(0, world.rank() == 0 ? 9 : world.rank())) {
      ProcessRank.checkSum(child);
    }
    return checkSum(world);
  }

  private static void startWithSmallHeap(MixedJob job, String collector, String... args)
      throws IOException {
    // After several fruitless collections, the overhead limit fails the next allocation even if the
    // program has freed the heap by then.
    List<String> flags = List.of("-Xmx24m", collector, "-XX:-UseGCOverheadLimit");
    job.start(1, List.of(), flags, MixedJob.classPath(), StarvedRank.class, args);
  }

  /**
   * Packs class directories into jars, as users have them, because loading a class from a directory
   * needs a descriptor.
   */
  private void startWithFewDescriptors(MixedJob job, int millis) throws IOException {
    List<String> jars = new ArrayList<>();
    for (String entry : MixedJob.classPath()) {
      String jar = directory.resolve(jars.size() + ".jar").toString();
      if (Files.isDirectory(Path.of(entry))) {
        ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
        assertEquals(0, tool.run(System.out, System.err, "c0f", jar, "-C", entry, "."));
      }
      jars.add(Files.isDirectory(Path.of(entry)) ? jar : entry);
    }
    job.start(
        1,
        List.of("sh", "-c", "ulimit -n 200 && exec \"$@\"", "sh"),
        List.of("-XX:+UseSerialGC"),
        jars,
        StarvedRank.class,
        "descriptors",
        Integer.toString(millis));
  }
}
