package io.ccl.runtime.bootstrap;

/** Where the ranks of a launcher meet across hosts, if CCL_RENDEZVOUS is not set. */
sealed interface DefaultRendezvous permits SlurmStep, DefaultRendezvous.Master {
  /** Returns the {@code host:port} that the manual gives. Ranks may try others too. */
  String describe();

  /** torchrun's {@code MASTER_ADDR} and {@code MASTER_PORT}. Its own store occupies that port. */
  record Master(String host, int port) implements DefaultRendezvous {
    /** The offset from MASTER_PORT. Other jobs tend to use ports nearby or at round offsets. */
    private static final int DISTANCE = 7919;

    private static final int FIRST_UNPRIVILEGED_PORT = 1024;

    @Override
    public String describe() {
      return Addresses.hostAndPort(host, port == Addresses.LAST_PORT ? port - 1 : port + 1);
    }

    /** Returns the {@code host:port} that is tried first. */
    String distant() {
      boolean tooLow = port - DISTANCE < FIRST_UNPRIVILEGED_PORT;
      return Addresses.hostAndPort(host, tooLow ? port + DISTANCE : port - DISTANCE);
    }
  }
}
