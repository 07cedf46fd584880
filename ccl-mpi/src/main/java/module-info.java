import org.jspecify.annotations.NullMarked;

/**
 * MPI in pure Java, on ccl. Package {@link mpi} has the API of Open MPI's Java binding, and that of
 * mpiJava 1.2 and MPJ Express. The other two packages have the few classes of theirs that MPJ
 * Express's API refers to.
 */
@NullMarked
module io.ccl.mpi {
  requires io.ccl.api;
  requires static transitive org.jspecify;

  exports mpi;
  exports mpjbuf;
  exports mpjdev;
}
