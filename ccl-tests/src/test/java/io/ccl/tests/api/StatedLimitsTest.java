package io.ccl.tests.api;

import static io.ccl.DataType.FLOAT32;
import static io.ccl.ReduceOp.SUM;
import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import io.ccl.ReduceOp;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests the limits that the manual states: at the limit, just past it, and at ten times the limit.
 */
class StatedLimitsTest {
  private static final int MIB = 1 << 20;

  @TempDir Path directory;

  @Test
  void aJobOf16384RanksIsAccepted() {
    CclOptions options = rankZeroOf(16_384).timeout(Duration.ofMillis(200)).build();
    assertEquals(
        IntStream.range(1, 16_384).boxed().toList(),
        List.copyOf(
            assertThrows(CclTimeoutException.class, () -> Ccl.join(options)).missingRanks()));
  }

  @ParameterizedTest
  @ValueSource(ints = {16_385, 163_840})
  void aLargerJobIsRefused(int ranks) {
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> Ccl.run(ranks, _ -> {})), "16384");
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> Ccl.join(rankZeroOf(ranks).build())),
        "16384");
  }

  @ParameterizedTest
  @ValueSource(ints = {1022, 1023, 1024, 10_230})
  void aTraceKeepsTheLast1023Calls(int calls) throws IOException {
    Path[] trace = new Path[1];
    ThreadRanks.run(
        1,
        world -> {
          for (int count = 1; count <= calls; count++) {
            world.allReduce(DeviceBuffer.wrap(new byte[count]), SUM);
          }
          trace[0] = world.dumpTrace(directory);
        });
    List<String> lines = Files.readAllLines(trace[0]);
    assertEquals(
        IntStream.rangeClosed(Math.max(1, calls - 1022), calls).mapToObj(n -> n + " " + n).toList(),
        lines.stream()
            .skip(1)
            .map(line -> line.replaceFirst(".*\"number\":(\\d+),.*\"count\":(\\d+),.*", "$1 $2"))
            .toList());
  }

  @ParameterizedTest
  @ValueSource(ints = {1023, 10_230})
  void jfrRecordsOrCountsEveryCall(int calls) throws IOException {
    Path file = directory.resolve("calls.jfr");
    try (Recording recording = new Recording()) {
      recording.enable("io.ccl.Call");
      recording.start();
      ThreadRanks.run(1, world -> IntStream.range(0, calls).forEach(_ -> world.barrier()));
      recording.dump(file);
    }
    List<RecordedEvent> events =
        RecordingFile.readAllEvents(file).stream()
            .filter(event -> event.getEventType().getName().equals("io.ccl.Call"))
            .toList();
    assertTrue(events.size() >= 1023, events.size() + " calls were recorded");
    assertEquals(calls, events.stream().mapToLong(event -> 1 + event.getLong("skipped")).sum());
  }

  @Test
  void tenTimesMoreShapesThanThePlanCacheHoldsAreAllRight() {
    ThreadRanks.run(
        2,
        world -> {
          for (int count = 1; count <= 10_240; count++) {
            byte[] data = new byte[count];
            data[count - 1] = (byte) (count + world.rank());
            world.allReduce(DeviceBuffer.wrap(data), SUM);
            assertEquals((byte) (2 * count + 1), data[count - 1]);
          }
        });
  }

  @Test
  void aTuningTableOfOneMebibyteIsReadToItsLastRow() throws IOException {
    Ccl.run(
        2,
        withTableOf(MIB),
        world -> {
          world.allReduce(new float[8], SUM);
          assertEquals("ring", world.lastStats().algorithm());
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {MIB + 1, 10 * MIB})
  void aLongerTuningTableIsRefused(int bytes) throws IOException {
    CclOptions options = withTableOf(bytes);
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> Ccl.run(2, options, _ -> {})), "1 MiB");
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "64, 1", "1, 16777216"})
  void theLongestNamesAndPayloadsWork(int nameLength, int payloadBytes) {
    String name = "~".repeat(nameLength);
    ThreadRanks.run(
        2,
        world -> {
          assertEquals(3, world.allReduce(world.rank() + 1, ReduceOp.ofIntegers(name, Long::sum)));
          assertEquals(3, compress(world, new Padded(name, payloadBytes)));
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 65, 640})
  void aNameOfAnotherLengthIsRefused(int length) {
    String name = "~".repeat(length);
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> ReduceOp.ofIntegers(name, Long::sum)),
        "1 to 64");
    ThreadRanks.run(
        1,
        world ->
            assertMentions(
                assertThrows(
                    IllegalArgumentException.class, () -> compress(world, new Padded(name, 1))),
                "1 to 64"));
  }

  @ParameterizedTest
  @ValueSource(ints = {16 * MIB + 1, 160 * MIB})
  void aLongerPayloadIsRefused(int bytes) {
    ThreadRanks.run(
        1,
        world ->
            assertMentions(
                assertThrows(
                    RuntimeException.class, () -> compress(world, new Padded("padded", bytes))),
                "16 MiB"));
  }

  @ParameterizedTest
  @ValueSource(ints = {65_535, 65_536, 65_537, 655_360})
  void theLastElementOfEveryBlockIsSent(int count) {
    ThreadRanks.run(
        2,
        world -> {
          float[] data = new float[count];
          float[] expected = new float[count];
          for (int i = count - 1; i >= 0; i -= Compressor.BLOCK_ELEMENTS) {
            data[i] = i + world.rank();
            expected[i] = 2 * i + 1;
          }
          world.allReduceCompressed(
              DeviceBuffer.wrap(data),
              SUM,
              Compressor.topK(0.001),
              DeviceBuffer.wrap(new float[count]));
          assertArrayEquals(expected, data);
        });
  }

  /** Equal values are the worst case: the radix selection must examine every digit. */
  @ParameterizedTest
  @ValueSource(ints = {65_537, 655_360})
  void topKSurveysItsInputAtMostFiveTimesBeforeItEncodes(int count) {
    int[] reads = {0};
    Compressor.Values equal =
        new Compressor.Values() {
          @Override
          public long count() {
            return count;
          }

          @Override
          public Compressor.Block block(long index) {
            reads[0]++;
            return new Ones(
                (int)
                    Math.min(Compressor.BLOCK_ELEMENTS, count - index * Compressor.BLOCK_ELEMENTS));
          }
        };
    Compressor.topK(0.5).newCodec(DataType.FLOAT64).survey(equal);
    assertTrue(reads[0] > 0 && reads[0] <= 5 * equal.blocks(), reads[0] + " blocks were read");
  }

  /** Buffers under 128 KiB are packed through 1 MiB of staging. */
  @ParameterizedTest
  @CsvSource({"131071, 9", "131072, 9", "65536, 16", "65536, 17", "1024, 10240"})
  void bucketsAroundTheEdgesOfPackingAreRight(int bytes, int buffers) {
    ThreadRanks.run(
        2,
        world -> {
          byte[] data = new byte[bytes * buffers];
          byte[] expected = new byte[data.length];
          for (int i = 0; i < data.length; i++) {
            data[i] = (byte) (i % 251 + world.rank());
            expected[i] = (byte) (i % 251 * 2 + 1);
          }
          DeviceBuffer<Byte> all = DeviceBuffer.wrap(data);
          world.allReduceBucketed(
              IntStream.range(0, buffers)
                  .mapToObj(i -> all.slice((long) i * bytes, bytes))
                  .toList(),
              SUM);
          assertArrayEquals(expected, data);
        });
  }

  @ParameterizedTest
  @CsvSource({"1048575, 1", "1048576, 2", "10485760, 2"})
  void aReducersBucketHoldsUpToFourMebibytes(int floatsBesideOne, int buckets) {
    ThreadRanks.run(
        1,
        world -> {
          try (DeviceBuffer<Float> all = world.allocate(FLOAT32, floatsBesideOne + 1L);
              GradientReducer reducer =
                  GradientReducer.builder(
                          world, List.of(all.slice(0, 1), all.slice(1, floatsBesideOne)))
                      .build()) {
            assertEquals(buckets, reducer.buckets());
          }
        });
  }

  private CclOptions.Builder rankZeroOf(int ranks) {
    return ThreadRanks.options()
        .rank(0)
        .worldSize(ranks)
        .setting("rendezvous", directory.toString());
  }

  private CclOptions withTableOf(int bytes) throws IOException {
    String head = "ccl-tuning 1\n";
    String other = "barrier 99 0 one-shot\n";
    String last = "all_reduce 2 * ring\n";
    int room = bytes - head.length() - last.length();
    String text =
        head + other.repeat(room / other.length()) + "\n".repeat(room % other.length()) + last;
    return ThreadRanks.options()
        .tuningFile(Files.writeString(directory.resolve("table"), text))
        .build();
  }

  private static float compress(Communicator world, Compressor compressor) {
    float[] data = {world.rank() + 1};
    world.allReduceCompressed(
        DeviceBuffer.wrap(data), SUM, compressor, DeviceBuffer.wrap(new float[1]));
    return data[0];
  }

  private record Ones(int count) implements Compressor.Block {
    @Override
    public double get(int index) {
      return 1;
    }
  }

  /** Sends a block's first value as the last byte of a payload of the greatest length. */
  private record Padded(String name, int payloadBytes) implements Compressor, Compressor.Codec {
    @Override
    public Codec newCodec(DataType<?> type) {
      return this;
    }

    @Override
    public int maxPayloadBytes(int count) {
      return payloadBytes;
    }

    @Override
    public void encode(Block block, ByteBuffer payload) {
      payload.position(payload.position() + payloadBytes - 1).put((byte) block.get(0));
    }

    @Override
    public void decode(ByteBuffer payload, Sum sum) {
      sum.add(0, payload.position(payload.position() + payloadBytes - 1).get());
    }
  }
}
