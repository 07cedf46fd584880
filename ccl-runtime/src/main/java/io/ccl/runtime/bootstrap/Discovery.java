package io.ccl.runtime.bootstrap;

import io.ccl.runtime.net.ControlReactor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;

/** How the other ranks find rank 0. An instance serves one join, on one thread. */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
interface Discovery extends AutoCloseable {
  /**
   * Where rank 0 may be listening, and how to authenticate there.
   *
   * @param key the key for the connection's challenge and response
   * @param secret whether only this job knows that key. If so, the job's key is derived from it
   *     directly; if not, the ranks use a {@link KeyExchange}
   */
  record Endpoint(List<InetSocketAddress> addresses, byte[] key, boolean secret) {}

  /** Starts listening on rank 0, and publishes the address if the others need it. */
  Endpoint open(ControlReactor reactor) throws IOException;

  /** Does periodic work on rank 0 while it waits for the other ranks. */
  default void poll(ControlReactor reactor) throws IOException {}

  /**
   * Looks for rank 0.
   *
   * @throws IOException with the reason, if it cannot be found yet
   */
  Endpoint find() throws IOException;

  /** Returns whether what {@link #find} gives may be another job's, or a crashed run's. */
  default boolean mayBeStale() {
    return false;
  }

  /** Returns text for messages, such as {@code at node1:29400}. */
  String describe();

  /** Removes any files that this rank has created. A second call does nothing. */
  @Override
  default void close() {}
}
