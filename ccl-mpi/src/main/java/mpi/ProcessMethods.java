package mpi;

import org.jspecify.annotations.Nullable;

/** The calls of {@link Intracomm} that start or connect other jobs, none of which is supported. */
@SuppressWarnings("DoNotCallSuggester")
abstract class ProcessMethods extends ScanMethods {
  ProcessMethods(@Nullable Context context) {
    super(context);
  }

  /** Not supported. */
  public static String openPort() throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static String openPort(Info info) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static void closePort(String name) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public Intercomm accept(String port, int root) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public Intercomm accept(String port, Info info, int root) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public Intercomm connect(String port, int root) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public Intercomm connect(String port, Info info, int root) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static void publishName(String service, String port) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static void publishName(String service, Info info, String port) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static void unpublishName(String service, String port) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static void unpublishName(String service, Info info, String port) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static String lookupName(String service) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public static String lookupName(String service, Info info) throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public Intercomm spawn(
      String command, String[] argv, int maxprocs, Info info, int root, int[] errcodes)
      throws MPIException {
    throw Checks.noSpawn();
  }

  /** Not supported. */
  public Intercomm spawnMultiple(
      String[] commands, String[][] argv, int[] maxprocs, Info[] info, int root, int[] errcodes)
      throws MPIException {
    throw Checks.noSpawn();
  }
}
