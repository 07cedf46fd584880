import org.jspecify.annotations.NullMarked;

/** Collective communication: {@link io.ccl} for users, {@link io.ccl.spi} for backend authors. */
@NullMarked
module io.ccl.api {
  requires static transitive org.jspecify;

  exports io.ccl;
  exports io.ccl.spi;
  exports io.ccl.internal to
      io.ccl.algorithms,
      io.ccl.cli,
      io.ccl.runtime;
  exports io.ccl.internal.compression to
      io.ccl.runtime;

  uses io.ccl.internal.CclRuntime;
}
