package mpi;

import static mpi.Ranks.assertFails;
import static mpi.Ranks.next;
import static mpi.Ranks.numbers;
import static mpi.Ranks.previous;
import static mpi.Ranks.rank;
import static mpi.Ranks.world;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OnFourRanks.class)
class ObjectsTest {
  private static String[] words(int rank, int count) {
    return IntStream.range(0, count)
        .mapToObj(i -> rank + ":" + "x".repeat(i))
        .toArray(String[]::new);
  }

  @Test
  void objectsAreCountedBeforeTheyAreReceived() {
    world().Send(words(rank(), 4), 1, 3, MPI.OBJECT, next(), 5);
    assertEquals(3, world().Probe(previous(), 5).Get_count(MPI.OBJECT));
    String[] room = new String[5];
    Status status = world().Irecv(room, 0, 5, MPI.OBJECT, previous(), 5).Wait();
    assertArrayEquals(Arrays.copyOfRange(words(previous(), 4), 1, 6), room);
    assertEquals(5, status.tag);
    assertEquals(3, status.count);
    byte[] packed = new byte[200];
    int end = world().Pack(room, 0, 2, MPI.OBJECT, packed, 3);
    assertEquals(end, world().Unpack(packed, 3, room, 3, 2, MPI.OBJECT));
    assertEquals(room[1], room[4]);
  }

  @Test
  void objectsTakePartInCollectives() {
    String[] column = new String[4];
    world().Alltoall(words(rank(), 4), 0, 1, MPI.OBJECT, column, 0, 1, MPI.OBJECT);
    assertArrayEquals(
        IntStream.range(0, 4).mapToObj(rank -> words(rank, 4)[rank()]).toArray(), column);
    int[][] rows = {numbers(rank(), rank()), null, null, null, null};
    world()
        .Gatherv(
            rows,
            0,
            1,
            MPI.OBJECT,
            rows,
            1,
            new int[] {1, 1, 1, 1},
            new int[] {3, 2, 1, 0},
            MPI.OBJECT,
            1);
    world().Scatter(rows, 1, 1, MPI.OBJECT, rows, 0, 1, MPI.OBJECT, 1);
    assertArrayEquals(numbers(3 - rank(), 3 - rank()), rows[0]);
    world().Bcast(rows, 0, 1, MPI.OBJECT, 0);
    assertArrayEquals(numbers(3, 3), rows[0]);
    User_function concatenate =
        new User_function() {
          @Override
          public void Call(
              Object in, int inOffset, Object inOut, int offset, int count, Datatype type) {
            ((String[]) inOut)[offset] = ((String[]) in)[inOffset] + ((String[]) inOut)[offset];
          }
        };
    world().Scan(words(rank(), 1), 0, column, 0, 1, MPI.OBJECT, new Op(concatenate, false));
    assertEquals("0:1:2:3:".substring(0, 2 * rank() + 2), column[0]);
  }

  /** The pom's serial filter rejects this class. */
  record Rejected(int value) implements Serializable {}

  record Allowed(int value) implements Serializable {}

  @Test
  void theSerialFilterIsHonouredAndOnlyObjectMessagesAreDeserialized() {
    Object[] room = new Object[1];
    world().Send(new Object[] {new Rejected(1)}, 0, 1, MPI.OBJECT, next(), 0);
    assertFails(
        MPI.ERR_TYPE, "REJECTED", () -> world().Recv(room, 0, 1, MPI.OBJECT, previous(), 0));
    byte[] serialized = Serialization.write(new Object[] {new Allowed(1)});
    world().Send(serialized, 0, serialized.length, MPI.BYTE, next(), 0);
    assertFails(
        MPI.ERR_TYPE, "both ends", () -> world().Recv(room, 0, 1, MPI.OBJECT, previous(), 0));
    assertNull(room[0]);
    assertFails(
        MPI.ERR_TYPE,
        "NotSerializable",
        () -> world().Send(new Object[] {new Object()}, 0, 1, MPI.OBJECT, next(), 0));
    world()
        .Sendrecv(
            new Object[] {new Allowed(rank())},
            0,
            1,
            MPI.OBJECT,
            next(),
            0,
            room,
            0,
            1,
            MPI.OBJECT,
            previous(),
            0);
    assertEquals(new Allowed(previous()), room[0]);
  }
}
