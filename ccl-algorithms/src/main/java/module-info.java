import org.jspecify.annotations.NullMarked;

/** Collective algorithms as pure schedules, and their selection. Internal to ccl. */
@NullMarked
module io.ccl.algorithms {
  requires transitive io.ccl.api;

  exports io.ccl.algorithms to
      io.ccl.runtime;
  exports io.ccl.algorithms.schedule to
      io.ccl.runtime;
}
