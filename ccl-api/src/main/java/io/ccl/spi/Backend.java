package io.ccl.spi;

import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A way to hold and move data, found by {@link java.util.ServiceLoader}. Constructing one must be
 * cheap and load no native code. One instance may serve many ranks and jobs at once.
 */
public interface Backend {
  /** Returns the name that users select it by: lower-case letters, digits and hyphens. */
  String name();

  /** Returns what is missing on this machine and how to get it, or empty if the backend can run. */
  default Optional<String> whyUnavailable(Settings settings) {
    return Optional.empty();
  }

  /**
   * Returns whether, if {@link Settings#tls} is set, this backend's own transport and collectives
   * encrypt all that they send beyond the host, or else throw. The runtime refuses that setting if
   * this returns false.
   */
  default boolean supportsTls() {
    return false;
  }

  /** Returns the names of this backend's own settings, such as {@code aeron.dir}. */
  default Set<String> settingNames() {
    return Set.of();
  }

  /**
   * Returns facts about this machine that matter to the backend, one line each, for people to read.
   */
  default List<String> describe(Settings settings) {
    return List.of();
  }

  /**
   * Opens the backend for one rank of one job. This is local: it waits for no peer.
   *
   * @throws io.ccl.CclException if it cannot, with the cause and the remedy
   */
  RankBackend open(RankContext context);
}
