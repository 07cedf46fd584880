package mpi;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Communicator;
import java.util.stream.IntStream;

/** What the tests use on each rank. */
final class Ranks {
  private Ranks() {}

  /** {@link OnFourRanks} calls this in the rank's own class loader. */
  static void run(Communicator communicator, String testClass, String test)
      throws ReflectiveOperationException {
    Job.start(communicator, MPI.THREAD_SINGLE);
    Class<?> type = Class.forName(testClass);
    type.getDeclaredMethod(test).invoke(type.getDeclaredConstructor().newInstance());
    if (!MPI.isFinalized()) {
      MPI.Finalize();
    }
  }

  static Intracomm world() {
    return MPI.COMM_WORLD;
  }

  static int rank() {
    return world().getRank();
  }

  static int next() {
    return (rank() + 1) % world().getSize();
  }

  static int previous() {
    return Math.floorMod(rank() - 1, world().getSize());
  }

  /** Returns odd numbers that differ by rank and by index. */
  static int[] numbers(int rank, int count) {
    return IntStream.range(0, count).map(i -> 1_000_001 + 200_000 * rank + 2 * i).toArray();
  }

  static void assertFails(int errorClass, String words, Runnable call) {
    MPIException error = assertThrows(MPIException.class, call::run);
    assertTrue(error.getMessage().contains(words), error.getMessage());
    assertEquals(errorClass, error.getErrorClass(), error.getMessage());
  }
}
