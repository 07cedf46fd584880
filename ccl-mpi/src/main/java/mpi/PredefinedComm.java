package mpi;

/**
 * {@code COMM_WORLD} or {@code COMM_SELF}, which exist before {@code Init} and open at first use.
 */
final class PredefinedComm extends Intracomm {
  private final boolean self;

  PredefinedComm(boolean self) {
    super(null);
    this.self = self;
    setName(self ? "MPI_COMM_SELF" : "MPI_COMM_WORLD");
  }

  @Override
  Context open() {
    Context world = Job.world();
    if (!self) {
      return world;
    }
    Context alone = world.subgroup(new int[] {world.rank});
    alone.errhandler = null;
    return alone;
  }

  @Override
  boolean isPredefined() {
    return true;
  }
}
