package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import io.ccl.Received;
import io.ccl.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The limits on buffered messages and on pending calls are as documented. */
class MessageLimitsTest {
  private static final int BUFFERED_BYTES = 1 << 20;
  private static final int MAX_PENDING = 65_536;

  @ParameterizedTest
  @CsvSource({"cpu, 0", "cpu, 1", "cpu, 4", "cpu, 1001", "cpu, 65536", "tcp, 7", "tcp, 65536"})
  void aMebibyteIsBufferedWhateverTheSizeOfItsMessages(String backend, int length) {
    int messages = length == 0 ? 100_000 : BUFFERED_BYTES / length;
    Ccl.run(
        2,
        ThreadRanks.options().backend(backend).timeout(Duration.ofSeconds(20)).build(),
        world -> {
          byte[] data = new byte[length];
          byte[] expected = new byte[length];
          DeviceBuffer<Byte> buffer = DeviceBuffer.wrap(data);
          Random contents = new Random(length);
          for (int i = 0; world.rank() == 0 && i < messages; i++) {
            contents.nextBytes(data);
            world.send(buffer, 1, 5);
          }
          world.barrier();
          for (int i = 0; world.rank() == 1 && i < messages; i++) {
            contents.nextBytes(expected);
            world.receive(buffer, 0, 5);
            assertArrayEquals(expected, data);
          }
        });
  }

  @Test
  void emptyMessagesCountTowardTheBufferLimit() {
    ThreadRanks.run(
        1,
        world -> {
          DeviceBuffer<Byte> empty = DeviceBuffer.wrap(new byte[0]);
          world.send(DeviceBuffer.wrap(new byte[1]), 0, 2);
          for (int i = 0; i < 23; i++) {
            world.send(DeviceBuffer.wrap(new byte[64 << 10]), 0, 2);
          }
          assertThrows(
              MismatchException.class,
              () -> {
                for (int i = 0; i < BUFFERED_BYTES; i++) {
                  world.send(empty, 0, 1);
                }
              });
        });
  }

  /** Each message holds its source, tag and number, from which its length and order follow. */
  @ParameterizedTest
  @ValueSource(strings = {"cpu", "tcp"})
  void runsOfBufferedMessagesKeepTheirOrder(String backend) {
    int each = 6_000;
    Ccl.run(
        3,
        ThreadRanks.options().backend(backend).build(),
        world -> {
          Random random = new Random(world.rank());
          int[][] counts = new int[3][2];
          for (int i = 0, tag = 0; world.rank() > 0 && i < 2 * each; i++) {
            tag = counts[0][tag] == each || random.nextInt(20) == 0 ? 1 - tag : tag;
            tag = counts[0][tag] == each ? 1 - tag : tag;
            world.send(DeviceBuffer.wrap(message(world.rank(), tag, counts[0][tag]++)), 0, tag);
          }
          world.barrier();
          int[] buffer = new int[8];
          for (int left = 4 * each; world.rank() == 0 && left > 0; ) {
            int source = 1 + random.nextInt(2);
            int tag = random.nextInt(2);
            if (counts[source][tag] < each) {
              int from = random.nextBoolean() ? source : Communicator.ANY_SOURCE;
              Received got = world.receiveUpTo(DeviceBuffer.wrap(buffer), from, tag);
              assertTrue(from == Communicator.ANY_SOURCE || got.source() == source);
              assertArrayEquals(
                  message(got.source(), tag, counts[got.source()][tag]++),
                  Arrays.copyOf(buffer, (int) got.count()));
              left--;
            }
          }
        });
  }

  private static int[] message(int source, int tag, int number) {
    return Arrays.copyOf(new int[] {source, tag, number}, 3 + number / 50 % 3);
  }

  @Test
  void theOldestPostedReceiveTakesAMessage() {
    ThreadRanks.run(
        1,
        world -> {
          int[] sources = {Communicator.ANY_SOURCE, 0, 0, Communicator.ANY_SOURCE, 0};
          int[] got = new int[sources.length];
          List<Request> requests = new ArrayList<>();
          for (int i = 0; i < got.length; i++) {
            requests.add(world.async().receive(DeviceBuffer.wrap(got).slice(i, 1), sources[i], 3));
          }
          for (int i = 0; i < got.length; i++) {
            world.send(DeviceBuffer.wrap(new int[] {10 + i}), 0, 3);
          }
          Request.awaitAll(requests);
          assertArrayEquals(new int[] {10, 11, 12, 13, 14}, got);
        });
  }

  /** If the cost were quadratic in the number of pending calls, this would miss its deadline. */
  @Test
  void theMaximumNumberOfPendingSendsMayShareOneBuffer() {
    ThreadRanks.run(
        1,
        world -> {
          int[] shared = IntStream.range(0, 20_000).toArray();
          DeviceBuffer<Integer> data = DeviceBuffer.wrap(shared);
          List<Request> requests = new ArrayList<>();
          while (requests.size() < MAX_PENDING) {
            requests.add(world.async().send(data, 0, 1));
          }
          assertMentions(
              assertThrows(IllegalStateException.class, () -> world.async().send(data, 0, 1)),
              "65536 calls are pending");
          world.abort();
          assertThrows(CclException.class, () -> Request.awaitAll(requests));
          data.write(shared);
        });
  }

  @Test
  void theMaximumNumberOfPendingReceivesMayShareAnArrayWithALongSend() {
    ThreadRanks.run(
        1,
        world -> {
          int receives = MAX_PENDING - 2;
          int[] all = new int[4 * receives];
          DeviceBuffer<Integer> memory = DeviceBuffer.wrap(all);
          Request longSend = world.async().send(memory.slice(receives, 3L * receives), 0, -1);
          List<Request> requests = new ArrayList<>();
          for (int i = 0; i < receives; i++) {
            requests.add(world.async().receive(memory.slice(i, 1), 0, i));
          }
          for (int i = receives - 1; i >= 0; i--) {
            world.send(DeviceBuffer.wrap(new int[] {i + 7}), 0, i);
          }
          Request.awaitAll(requests);
          assertArrayEquals(
              IntStream.range(7, receives + 7).toArray(), Arrays.copyOf(all, receives));
          world.receive(DeviceBuffer.wrap(new int[3 * receives]), 0, -1);
          longSend.await();
        });
  }
}
