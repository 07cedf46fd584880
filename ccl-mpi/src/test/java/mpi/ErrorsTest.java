package mpi;

import static mpi.Ranks.assertFails;
import static mpi.Ranks.numbers;
import static mpi.Ranks.rank;
import static mpi.Ranks.world;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OnFourRanks.class)
class ErrorsTest {
  @Test
  void badArgumentsAreNamedAndLeaveTheCommunicatorUsable() {
    int[] data = new int[4];
    assertFails(MPI.ERR_RANK, "destination is 4", () -> world().send(data, 1, MPI.INT, 4, 0));
    assertFails(MPI.ERR_RANK, "source is -1", () -> world().recv(data, 1, MPI.INT, -1, 0));
    assertFails(MPI.ERR_TAG, "tag is -2", () -> world().send(data, 1, MPI.INT, 0, MPI.ANY_TAG));
    assertFails(MPI.ERR_COUNT, "count is -1", () -> world().bcast(data, -1, MPI.INT, 0));
    assertFails(MPI.ERR_ROOT, "root is 9", () -> world().bcast(data, 1, MPI.INT, 9));
    assertFails(MPI.ERR_BUFFER, "elements 2 to 4", () -> world().Send(data, 2, 3, MPI.INT, 0, 0));
    assertFails(MPI.ERR_BUFFER, "java.lang.String", () -> world().send("text", 1, MPI.CHAR, 0, 0));
    assertFails(
        MPI.ERR_TYPE, "int[][] holds objects", () -> world().send(new int[1][1], 1, MPI.INT, 0, 0));
    assertFails(
        MPI.ERR_OP,
        "MPI.BXOR is not defined on MPI.FLOAT",
        () -> world().allReduce(data, 1, MPI.FLOAT, MPI.BXOR));
    assertFails(
        MPI.ERR_ARG, "needs 4", () -> world().allGatherv(data, new int[3], new int[4], MPI.INT));
    assertFails(
        MPI.ERR_TRUNCATE, "has 7 bytes", () -> world().pack(data, 2, MPI.INT, new byte[7], 0));
    IntBuffer readOnly = IntBuffer.allocate(1).asReadOnlyBuffer();
    assertFails(MPI.ERR_BUFFER, "read-only", () -> world().recv(readOnly, 1, MPI.INT, 0, 0));
    assertFails(
        MPI.ERR_BUFFER, "read-only", () -> world().allReduce(readOnly, 1, MPI.INT, MPI.SUM));
    ByteOrder other =
        ByteOrder.nativeOrder().equals(ByteOrder.BIG_ENDIAN)
            ? ByteOrder.LITTLE_ENDIAN
            : ByteOrder.BIG_ENDIAN;
    IntBuffer swapped = ByteBuffer.allocateDirect(4).order(other).asIntBuffer();
    assertFails(
        MPI.ERR_BUFFER, "native byte order", () -> world().allReduce(swapped, 1, MPI.INT, MPI.SUM));
    assertFails(MPI.ERR_OTHER, "only once", () -> MPI.Init(new String[0]));
    data[0] = rank();
    world().allReduce(data, 1, MPI.INT, MPI.SUM);
    assertEquals(6, data[0]);
  }

  @Test
  void whatIsNotSupportedSaysSo() {
    List<Runnable> calls =
        List.of(
            () -> new Win(MPI.INFO_NULL, world()).free(),
            () -> new File(world(), "name", MPI.MODE_RDONLY).close(),
            () -> world().spawn("java", new String[0], 1, MPI.INFO_NULL, 0, new int[1]),
            () -> world().Create_intercomm(MPI.COMM_SELF, 0, 1, 0));
    calls.forEach(call -> assertFails(MPI.ERR_UNSUPPORTED_OPERATION, "not supported", call));
    assertTrue(Intercomm.getParent().isNull());
  }

  @Test
  void aMismatchIsNamedOnEveryRank() {
    int count = rank() == 2 ? 3 : 4;
    assertFails(
        MPI.ERR_NOT_SAME,
        "3 on rank 2",
        () -> world().allReduce(new int[4], count, MPI.INT, MPI.SUM));
  }

  @Test
  void aDeadlockIsNamed() {
    Intracomm pair = world().split(rank() / 2, 0);
    int count = 1 << 20;
    assertFails(
        MPI.ERR_NOT_SAME,
        "deadlock",
        () -> pair.send(new byte[count], count, MPI.BYTE, 1 - pair.getRank(), 0));
    world().barrier();
  }

  @Test
  void aFatalHandlerFailsTheOtherRanks() {
    Intracomm copy = world().dup();
    copy.setErrhandler(MPI.ERRORS_ABORT);
    world().barrier();
    assertFails(
        rank() == 0 ? MPI.ERR_RANK : MPI.ERR_PROC_ABORTED,
        "destination is 7",
        rank() == 0 ? () -> copy.send(null, 0, MPI.INT, 7, 0) : copy::barrier);
    world().barrier();
  }

  @Test
  void aRankThatFinalizesEarlyIsNamed() {
    if (rank() == 3) {
      MPI.Finalize();
      assertFails(MPI.ERR_OTHER, "finalized", () -> world().barrier());
    } else {
      assertFails(MPI.ERR_PROC_ABORTED, "rank 3", () -> world().recv(null, 0, MPI.INT, 3, 0));
    }
  }

  @Test
  void theOtherRanksGoOnAfterRankZeroFinalizes() {
    Intracomm rest = world().split(rank() == 0 ? MPI.UNDEFINED : 0, 0);
    if (rank() == 0) {
      world().iSend(numbers(0, 50_000), 50_000, MPI.INT, 1, 0).free();
      MPI.Finalize();
      return;
    }
    int[] data = new int[50_000];
    if (rank() == 1) {
      world().recv(data, data.length, MPI.INT, 0, 0);
    }
    rest.dup().bcast(data, data.length, MPI.INT, 0);
    MPI.COMM_SELF.barrier();
    assertArrayEquals(numbers(0, 50_000), data);
  }
}
