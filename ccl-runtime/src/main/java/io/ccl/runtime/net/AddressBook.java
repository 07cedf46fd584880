package io.ccl.runtime.net;

import java.net.InetSocketAddress;

/** Where the job's ranks listen. It changes as processes join and are forgotten. */
public interface AddressBook {
  boolean has(int jobRank);

  /** Returns the address of a rank that it {@link #has}. */
  InetSocketAddress address(int jobRank);

  /** Returns the job rank that the next newcomer gets. An unknown rank below it has left. */
  int nextJobRank();
}
