package io.ccl.runtime.bootstrap;

import io.ccl.runtime.net.ControlReactor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;

/** How the other ranks find rank 0. One is used for one join, by one thread. */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
interface Discovery extends AutoCloseable {
  /**
   * Where rank 0 may be listening, and what to prove there.
   *
   * @param key what the challenge is answered with
   * @param secret whether only the job knows the key, so that the job's own can be derived from it
   */
  record Endpoint(List<InetSocketAddress> addresses, byte[] key, boolean secret) {}

  /** Makes rank 0 listen, and lets the others know. */
  Endpoint open(ControlReactor reactor) throws IOException;

  /** Lets rank 0 look after the venue while it waits. */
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

  /** Returns words such as {@code at node1:29400}. */
  String describe();

  /** Removes what this rank has put anywhere. A second call does nothing. */
  @Override
  default void close() {}
}
