package mpi;

import static mpi.Ranks.assertFails;
import static mpi.Ranks.next;
import static mpi.Ranks.numbers;
import static mpi.Ranks.previous;
import static mpi.Ranks.rank;
import static mpi.Ranks.world;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OnFourRanks.class)
class MessagesTest {
  @Test
  void everyModeDeliversShortAndLongMessages() {
    MPI.attachBuffer(new byte[1 << 20]);
    for (int count : new int[] {0, 3, 50_000}) {
      for (int mode = 0; mode < 8; mode++) {
        int[] sent = numbers(rank() + mode, count);
        int[] room = new int[count + 1];
        Request receive = world().iRecv(room, count + 1, MPI.INT, previous(), mode);
        world().barrier();
        IntBuffer view = IntBuffer.wrap(sent);
        switch (mode) {
          case 0 -> world().send(sent, count, MPI.INT, next(), mode);
          case 1 -> world().sSend(sent, count, MPI.INT, next(), mode);
          case 2 -> world().bSend(sent, count, MPI.INT, next(), mode);
          case 3 -> world().rSend(sent, count, MPI.INT, next(), mode);
          case 4 -> world().iSend(view, count, MPI.INT, next(), mode).waitFor();
          case 5 -> world().isSend(view, count, MPI.INT, next(), mode).waitFor();
          case 6 -> world().ibSend(view, count, MPI.INT, next(), mode).waitFor();
          default -> world().irSend(view, count, MPI.INT, next(), mode).waitFor();
        }
        Status status = receive.waitStatus();
        assertArrayEquals(Arrays.copyOf(numbers(previous() + mode, count), count + 1), room);
        assertEquals(
            List.of(previous(), mode, count),
            List.of(status.getSource(), status.getTag(), status.getCount(MPI.INT)));
        assertTrue(receive.isNull());
      }
    }
  }

  @Test
  void aSynchronousSendWaitsForItsReceiveAndABufferedOneDoesNot() {
    int count = 100_000;
    assertFails(
        MPI.ERR_BUFFER,
        "attach a larger",
        () -> world().bSend(new int[count], count, MPI.INT, next(), 2));
    byte[] attached = new byte[4 * count];
    MPI.attachBuffer(attached);
    int[] data = numbers(rank(), count);
    world().bSend(data, count, MPI.INT, next(), 2);
    Request synchronous = world().Issend(new int[1], 0, 1, MPI.INT, next(), 1);
    world().probe(previous(), 1);
    assertFalse(synchronous.test());
    world().barrier();
    world().recv(new int[1], 1, MPI.INT, previous(), 1);
    world().recv(data, count, MPI.INT, previous(), 2);
    synchronous.waitFor();
    assertArrayEquals(numbers(previous(), count), data);
    assertSame(attached, MPI.detachBuffer());
  }

  @Test
  void buffersStartAtTheirFirstElementAndSlicesAtTheirOffset() {
    IntBuffer direct = MPI.newIntBuffer(6).put(numbers(rank(), 6));
    direct.position(3).limit(4);
    int[] room = new int[8];
    world().sendRecv(direct, 6, MPI.INT, next(), 0, MPI.slice(room, 2), 6, MPI.INT, previous(), 0);
    assertArrayEquals(numbers(previous(), 6), Arrays.copyOfRange(room, 2, 8));
    boolean[] flags = {false, rank() % 2 == 0, true};
    world().Sendrecv_replace(flags, 1, 2, MPI.BOOLEAN, next(), 0, previous(), 0);
    assertArrayEquals(new boolean[] {false, previous() % 2 == 0, true}, flags);
    int[] swapped = numbers(rank(), 50_000);
    world().sendRecvReplace(swapped, swapped.length, MPI.INT, next(), 0, previous(), 0);
    assertArrayEquals(numbers(previous(), 50_000), swapped);
  }

  @Test
  void bytesMayBeReceivedAsAnotherType() {
    byte[] bytes = new byte[12];
    Status status =
        world()
            .sendRecv(
                numbers(rank(), 3), 3, MPI.INT, next(), 0, bytes, 12, MPI.BYTE, previous(), 0);
    assertEquals(numbers(previous(), 3)[2], MPI.slice(bytes, 0).getInt(8));
    assertEquals(6, status.getCount(MPI.SHORT));
    assertEquals(MPI.UNDEFINED, status.getCount(MPI.LONG));
  }

  @Test
  void aTruncatedReceiveLeavesTheCommunicatorUsable() {
    for (int count : new int[] {5, 50_000}) {
      Request send = world().iSend(numbers(rank(), count), count, MPI.INT, next(), 0);
      int[] room = new int[3];
      assertFails(
          MPI.ERR_TRUNCATE, "room for 8", () -> world().recv(room, 2, MPI.INT, previous(), 0));
      assertArrayEquals(Arrays.copyOf(numbers(previous(), 2), 3), room);
      send.waitFor();
    }
    world().barrier();
  }

  @Test
  void wildcardsProbesAndClaimsKeepTheOrderOfArrival() {
    assertNull(world().iProbe(MPI.ANY_SOURCE, MPI.ANY_TAG));
    world().barrier();
    for (int tag : new int[] {Integer.MAX_VALUE, 0, 7}) {
      world().send(new int[] {tag, rank()}, 2, MPI.INT, next(), tag);
    }
    Message first = new Message();
    assertEquals(Integer.MAX_VALUE, first.mProbe(MPI.ANY_SOURCE, MPI.ANY_TAG, world()).getTag());
    assertEquals(2, world().probe(previous(), 7).getCount(MPI.INT));
    int[] room = new int[2];
    assertEquals(0, world().recv(room, 2, MPI.INT, MPI.ANY_SOURCE, MPI.ANY_TAG).getTag());
    assertEquals(7, world().recv(room, 2, MPI.INT, previous(), MPI.ANY_TAG).getTag());
    first.mRecv(room, 2, MPI.INT);
    assertArrayEquals(new int[] {Integer.MAX_VALUE, previous()}, room);
    assertTrue(first.isNull());
  }

  @Test
  void requestsCanBeCancelledRestartedAndAwaitedInAnyOrder() {
    int[] out = new int[1];
    int[] in = new int[1];
    Request never = world().iRecv(new int[1], 1, MPI.INT, previous(), 9);
    Prequest send = world().Send_init(out, 0, 1, MPI.INT, next(), 1);
    Prequest receive = world().Recv_init(in, 0, 1, MPI.INT, previous(), 1);
    Request[] all = {never, null, receive, MPI.REQUEST_NULL};
    for (int round = 0; round < 3; round++) {
      out[0] = 10 * round + rank();
      Prequest.startAll(new Prequest[] {receive, send});
      assertEquals(2, Request.waitAny(all));
      send.waitFor();
      assertEquals(10 * round + previous(), in[0]);
    }
    assertArrayEquals(new int[0], Request.testSome(all));
    assertFalse(Request.testAll(all));
    never.cancel();
    assertTrue(Request.waitSomeStatus(all)[0].isCancelled());
    assertEquals(MPI.UNDEFINED, Request.waitAny(all));
    assertNull(Request.waitSome(all));
    assertFalse(receive.isNull());
  }

  @Test
  void pendingCallsOutliveTheirRequestDatatypeAndCommunicator() {
    Intracomm copy = world().dup();
    Datatype everyOther = Datatype.createVector(2, 1, 2, MPI.INT);
    int[] freed = new int[3];
    int[] kept = new int[3];
    copy.iRecv(freed, 1, everyOther, previous(), 0).free();
    Request receive = copy.iRecv(kept, 1, everyOther, previous(), 0);
    everyOther.free();
    copy.send(new int[] {1, rank()}, 2, MPI.INT, next(), 0);
    Request send = copy.iSend(new int[] {2, rank()}, 2, MPI.INT, next(), 0);
    copy.free();
    Request.waitAll(new Request[] {send, receive});
    assertArrayEquals(new int[] {1, 0, previous()}, freed);
    assertArrayEquals(new int[] {2, 0, previous()}, kept);
    assertFails(MPI.ERR_COMM, "freed", copy::barrier);
  }

  @Test
  void pendingReceivesMayShareABuffer() {
    int[] room = new int[4];
    Request[] requests = new Request[3];
    Arrays.setAll(requests, i -> world().iRecv(room, 4, MPI.INT, previous(), 0));
    for (int i = 0; i < requests.length; i++) {
      world().send(numbers(rank(), 4), 4, MPI.INT, next(), 0);
    }
    Request.waitAll(requests);
    assertArrayEquals(numbers(previous(), 4), room);
  }

  @Test
  void aReceiveDoesNotOverwriteWhatIsStillBeingSent() {
    int count = 50_000;
    int[] data = numbers(rank(), count);
    if (rank() % 2 == 0) {
      world().Sendrecv(data, 0, count, MPI.INT, next(), 0, data, 0, count, MPI.INT, next(), 0);
      assertArrayEquals(numbers(next(), count), data);
    } else {
      world().Ssend(data, 0, count, MPI.INT, previous(), 0);
      world().Recv(data, 0, count, MPI.INT, previous(), 0);
      assertArrayEquals(numbers(previous(), count), data);
    }
  }

  @Test
  void aListenerThreadRunsBesideSendsAndCollectives() {
    CompletableFuture<Integer> heard =
        CompletableFuture.supplyAsync(
            () -> {
              int[] value = new int[1];
              int sum = 0;
              while (world().recv(value, 1, MPI.INT, MPI.ANY_SOURCE, MPI.ANY_TAG).getTag() != 1) {
                sum += value[0];
              }
              return sum;
            },
            task -> new Thread(task).start());
    for (int i = 1; i <= 100; i++) {
      world().send(new int[] {i * rank()}, 1, MPI.INT, next(), 0);
      world().barrier();
    }
    world().send(null, 0, MPI.INT, next(), 1);
    assertEquals(5050 * previous(), heard.join());
  }
}
