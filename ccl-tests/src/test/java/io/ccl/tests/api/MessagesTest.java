package io.ccl.tests.api;

import static io.ccl.tests.api.Ranks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Request;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class MessagesTest {
  private static final int INTS_IN_64_MIB = 16 << 20;

  @Test
  void matchByTagAndCommunicatorAndKeepTheirOrderWithinATag() {
    Ranks.run(
        2,
        world -> {
          try (Communicator child = world.split(0, world.rank())) {
            if (world.rank() == 0) {
              send(world, 10, 1, 1);
              send(world, 11, 1, 1);
              send(world, 20, 1, 2);
              send(child, 30, 1, 1);
            }
            // Waiting messages neither block a collective nor pass for one.
            world.barrier();
            if (world.rank() == 1) {
              assertEquals(30, receive(child, 0, 1));
              assertEquals(20, receive(world, 0, 2));
              assertEquals(10, receive(world, 0, 1));
              assertEquals(11, receive(world, 0, 1));
            }
          }
        });
  }

  @Test
  void aShortBlockingSendToSelfIsBuffered() {
    Ranks.run(
        1,
        world -> {
          send(world, 42, 0, 9);
          assertEquals(42, receive(world, Communicator.ANY_SOURCE, 9));
        });
  }

  @Test
  void haveStatistics() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          DeviceBuffer<Integer> in = world.allocate(DataType.INT32, 100 + world.rank());
          DeviceBuffer<Integer> out = world.allocate(DataType.INT32, 100 + peer);
          world.sendReceive(in, peer, out, peer, 0);
          assertEquals(4 * in.count(), world.lastStats().bytesSent());
          assertEquals(4 * out.count(), world.lastStats().bytesReceived());
          Request sent = world.async().send(in, peer, 0);
          assertEquals(
              4 * out.count(), world.async().receive(out, peer, 0).stats().bytesReceived());
          assertEquals(4 * in.count(), sent.stats().bytesSent());
        });
  }

  @Test
  void bothRanksCanSend64MiBBeforeReceiving() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          int[] mine = new int[INTS_IN_64_MIB];
          int[] theirs = new int[INTS_IN_64_MIB];
          int[] arrived = new int[INTS_IN_64_MIB];
          Arrays.setAll(mine, i -> 2 * i + world.rank());
          Arrays.setAll(theirs, i -> 2 * i + peer);
          world.sendReceive(DeviceBuffer.wrap(mine), peer, DeviceBuffer.wrap(arrived), peer, 0);
          assertArrayEquals(theirs, arrived);
          Arrays.fill(arrived, 0);
          Request sent = world.async().send(DeviceBuffer.wrap(mine), peer, 0);
          world.receive(DeviceBuffer.wrap(arrived), peer, 0);
          sent.await();
          assertArrayEquals(theirs, arrived);
        });
  }

  @Test
  void twoLongBlockingSendsSayWhyTheyCannotFinish() {
    CclException failure =
        assertThrows(
            CclException.class,
            () ->
                Ccl.run(
                    2,
                    Ranks.options().timeout(Duration.ofSeconds(2)).build(),
                    world ->
                        world.send(
                            DeviceBuffer.wrap(new int[INTS_IN_64_MIB]), 1 - world.rank(), 0)));
    assertMentions(failure, "sendReceive");
  }

  @Test
  void aFastSenderIsHeldBackByASlowReceiver() {
    int messages = 1_000_000;
    int messageBytes = 256;
    AtomicInteger sent = new AtomicInteger();
    Ranks.run(
        2,
        world -> {
          int[] message = new int[messageBytes / Integer.BYTES];
          DeviceBuffer<Integer> data = DeviceBuffer.wrap(message);
          if (world.rank() == 0) {
            for (int n = 0; n < messages; n++) {
              message[0] = n;
              world.send(data, 1, 1);
              sent.lazySet(n + 1);
            }
            send(world, 0, 1, 2);
            return;
          }
          // A receive of another tag keeps this rank reading, so that only policy holds the sender.
          Request last = world.async().receive(DeviceBuffer.wrap(new int[1]), 0, 2);
          for (int before = -1; sent.get() == 0 || sent.get() != before; Ranks.pause(200)) {
            before = sent.get();
          }
          for (int n = 0; n < messages; n++) {
            assertTrue((long) (sent.get() - n) * messageBytes < 16 << 20, "too much is buffered");
            world.receive(data, 0, 1);
            assertEquals(n, message[0]);
          }
          last.await();
        });
  }

  private static void send(Communicator world, int value, int destination, long tag) {
    world.send(DeviceBuffer.wrap(new int[] {value}), destination, tag);
  }

  private static int receive(Communicator world, int source, long tag) {
    int[] cell = new int[1];
    world.receive(DeviceBuffer.wrap(cell), source, tag);
    return cell[0];
  }
}
