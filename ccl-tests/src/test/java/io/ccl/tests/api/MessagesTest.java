package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.Request;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Buffering, statistics and flow control of point-to-point messages. */
class MessagesTest {
  @Test
  void aRankGetsBackTheCreditOfItsMessagesToItself() {
    ThreadRanks.run(
        1,
        world -> {
          DeviceBuffer<Integer> in = DeviceBuffer.wrap(new int[16 << 10]);
          int[] out = new int[16 << 10];
          for (int i = 0; i < 100; i++) {
            world.sendReceive(in, 0, DeviceBuffer.wrap(out), 0, 1);
          }
          world.send(DeviceBuffer.wrap(new int[] {7}), 0, 2);
          world.receiveUpTo(DeviceBuffer.wrap(out), 0, 2);
          assertEquals(7, out[0]);
        });
  }

  @Test
  void creditIsFoundBehindUnreadMessages() {
    CountDownLatch consumed = new CountDownLatch(1);
    ThreadRanks.run(
        2,
        world -> {
          DeviceBuffer<Integer> large = DeviceBuffer.wrap(new int[16 << 10]);
          DeviceBuffer<Integer> small = DeviceBuffer.wrap(new int[1]);
          if (world.rank() == 1) {
            for (int i = 0; i < 20; i++) {
              world.send(small, 0, i);
            }
            for (int i = 0; i < 24; i++) {
              world.receive(large, 0, 0);
            }
            consumed.countDown();
            world.barrier();
            world.receive(small, 0, 1);
          } else {
            for (int i = 0; i < 24; i++) {
              world.send(large, 1, 0);
            }
            ThreadRanks.until(() -> consumed.getCount() == 0);
            world.send(small, 1, 1);
            assertEquals("eager", world.lastStats().algorithm());
            world.barrier();
          }
        });
  }

  @Test
  void aShortBlockingSendToSelfIsBuffered() {
    ThreadRanks.run(
        1,
        world -> {
          send(world, 42, 0, 9);
          assertEquals(42, receive(world, Communicator.ANY_SOURCE, 9));
        });
  }

  @Test
  void sendsAndReceivesReportTheirBytes() {
    ThreadRanks.run(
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
  void aFastSenderIsHeldBackByASlowReceiver() {
    int messages = 1_000_000;
    int messageBytes = 256;
    AtomicInteger sent = new AtomicInteger();
    ThreadRanks.run(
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
          // A pending receive with another tag keeps this rank reading, so only flow control can
          // stop the sender.
          Request last = world.async().receive(DeviceBuffer.wrap(new int[1]), 0, 2);
          for (int before = -1; sent.get() == 0 || sent.get() != before; ThreadRanks.pause(200)) {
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
