import org.jspecify.annotations.NullMarked;

/** Collective algorithms as pure schedules, their selection, and compression. Internal to ccl. */
@NullMarked
module io.ccl.algorithms {
  requires transitive io.ccl.api;

  exports io.ccl.algorithms to
      io.ccl.runtime;
  exports io.ccl.algorithms.schedule to
      io.ccl.runtime;
}
