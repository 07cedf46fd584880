package io.ccl.runtime.membership;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.ccl.CclException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SlowTraceTest {
  @TempDir Path directory;

  /**
   * A named pipe that nobody reads stands for the slow disk, under the name of the trace's draft.
   */
  @Test
  void aSlowDiskUnderAChildsTraceLeavesTheWorldHealthy() throws Exception {
    String[] settings = {"heartbeat.timeout", "1500ms", "trace.dir", directory.toString()};
    try (ControlRanks ranks = ControlRanks.start(ControlRanks.Mode.SOCKETS, 2, settings)) {
      Membership child = ranks.world(1).split(List.of(1));
      String name = child.dumpTrace(directory).getFileName().toString().replace(".json", "");
      // The draft is named for the thread that writes it, which is one of the next to start.
      long next = Thread.ofPlatform().unstarted(() -> {}).threadId();
      List<String> pipes =
          LongStream.range(next, next + 50)
              .mapToObj(id -> directory.resolve(name + "." + id + ".part").toString())
              .toList();
      List<String> command = Stream.concat(Stream.of("mkfifo"), pipes.stream()).toList();
      assertEquals(0, new ProcessBuilder(command).start().waitFor());

      Future<CclException> failing =
          ControlRanks.fork(() -> child.fail(new CclException("only here")));
      try {
        Thread.sleep(2_500);
        assertNull(ranks.world(0).failure());
        assertFalse(Files.exists(directory.resolve(name + "-2.json")), "the disk was not slow");
      } finally {
        for (String pipe : pipes) {
          new RandomAccessFile(pipe, "rw").close();
        }
      }
      ControlRanks.result(failing);
      ControlRanks.each(2, rank -> ranks.world(rank).allGather(ControlRanks.upTo(2), new byte[0]));
    }
  }
}
