import java.lang.reflect.Constructor;
import java.util.Arrays;
import mpi.MPI;

/**
 * Runs one of MPJ Express's tests as its own suite does, through its constructor, so that no
 * exception is swallowed. With no arguments it makes a few calls, to fill a class-data archive.
 */
public final class ConstructorRunner {
  public static void main(String[] args) throws ReflectiveOperationException {
    if (args.length == 0) {
      MPI.Init(args);
      int[] data = new int[1];
      int peer = 1 - MPI.COMM_WORLD.getRank();
      MPI.COMM_WORLD.sendRecvReplace(data, 1, MPI.INT, peer, 0, peer, 0);
      MPI.COMM_WORLD.dup().bcast(data, 1, MPI.INT, 0);
      MPI.COMM_WORLD.allReduce(data, 1, MPI.INT, MPI.SUM);
      MPI.Finalize();
      return;
    }
    Class<?> program = Class.forName(args[0]);
    Object arguments = Arrays.copyOfRange(args, 1, args.length);
    try {
      Constructor<?> constructor = program.getConstructor(String[].class);
      constructor.setAccessible(true);
      constructor.newInstance(arguments);
    } catch (NoSuchMethodException e) {
      var main = program.getMethod("main", String[].class);
      main.setAccessible(true);
      main.invoke(null, arguments);
    }
    if (MPI.isInitialized() && !MPI.isFinalized()) {
      throw new IllegalStateException("the program ended before MPI.Finalize");
    }
  }
}
