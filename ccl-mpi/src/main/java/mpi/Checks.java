package mpi;

/** Checks of arguments that several kinds of call share. */
final class Checks {
  private Checks() {}

  static void notNegative(long value, String name, int errorClass) {
    if (value < 0) {
      throw new MPIException(errorClass, name + " is " + value + ", but must not be negative");
    }
  }

  /** Checks that a value is from 0 to {@code size - 1}, and returns it. */
  static int index(int value, int size, String name, int errorClass) {
    if (value < 0 || value >= size) {
      throw new MPIException(
          errorClass, name + " is " + value + ", but must be from 0 to " + (size - 1));
    }
    return value;
  }

  /** Checks that an array has at least {@code needed} entries. */
  static void length(int length, int needed, String name) {
    if (length < needed) {
      throw new MPIException(
          MPI.ERR_ARG, name + " has " + length + " entries, but needs " + needed);
    }
  }

  static int toInt(long value, String name) {
    if (value != (int) value) {
      throw new MPIException(MPI.ERR_COUNT, name + " is " + value + ", which no int can hold");
    }
    return (int) value;
  }

  static MPIException unsupported(String feature, String alternative) {
    return new MPIException(
        MPI.ERR_UNSUPPORTED_OPERATION, feature + " not supported by ccl-mpi: " + alternative);
  }

  static MPIException noIntercommunicators() {
    return unsupported("intercommunicators are", "make one communicator of both groups instead");
  }

  static MPIException noSpawn() {
    return unsupported("spawn, ports and name publishing are", "start all ranks with the job");
  }
}
