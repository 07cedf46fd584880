package mpi;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An ordered set of the job's ranks. No call on it needs a peer. Methods that start with a capital
 * letter are mpiJava's.
 */
public final class Group implements Freeable {
  /** The members' ranks in {@code COMM_WORLD}, or null once freed. The array never changes. */
  private volatile int @Nullable [] worldRanks;

  Group(int @Nullable [] worldRanks) {
    this.worldRanks = worldRanks;
  }

  static int[] firstRanks(int count) {
    int[] ranks = new int[count];
    for (int rank = 0; rank < count; rank++) {
      ranks[rank] = rank;
    }
    return ranks;
  }

  /** Returns the number of members. */
  public int getSize() throws MPIException {
    return members().length;
  }

  /** Returns this rank's position in the group, or {@link MPI#UNDEFINED}. */
  public int getRank() throws MPIException {
    return positions()[Job.world().rank];
  }

  /** Makes this group null, unless it is {@link MPI#GROUP_EMPTY}. */
  @Override
  public void free() throws MPIException {
    if (!equals(MPI.GROUP_EMPTY)) {
      worldRanks = null;
    }
  }

  /** Returns whether it was freed. */
  public boolean isNull() {
    return worldRanks == null;
  }

  /**
   * Returns the positions in {@code group2} of members of {@code group1}, or {@link MPI#UNDEFINED}
   * for those that it lacks.
   */
  public static int[] translateRanks(Group group1, int[] ranks1, Group group2) throws MPIException {
    int[] positions = group2.positions();
    return Arrays.stream(ranks1)
        .map(rank -> rank == MPI.PROC_NULL ? rank : positions[group1.member(rank)])
        .toArray();
  }

  /** Returns {@link MPI#IDENT}, {@link MPI#SIMILAR} or {@link MPI#UNEQUAL}. */
  public static int compare(Group group1, Group group2) throws MPIException {
    if (Arrays.equals(group1.members(), group2.members())) {
      return MPI.IDENT;
    }
    boolean same =
        group1.getSize() == group2.getSize() && difference(group1, group2).getSize() == 0;
    return same ? MPI.SIMILAR : MPI.UNEQUAL;
  }

  /** Returns the members of the first group, followed by those that only the second has. */
  public static Group union(Group group1, Group group2) throws MPIException {
    return new Group(
        IntStream.concat(Arrays.stream(group1.members()), group2.filter(group1, false)).toArray());
  }

  /** Returns the members of the first group that the second also has. */
  public static Group intersection(Group group1, Group group2) throws MPIException {
    return new Group(group1.filter(group2, true).toArray());
  }

  /** Returns the members of the first group that the second lacks. */
  public static Group difference(Group group1, Group group2) throws MPIException {
    return new Group(group1.filter(group2, false).toArray());
  }

  /** Returns the members at these distinct positions, in the order given. */
  public Group incl(int[] ranks) throws MPIException {
    int[] chosen = Arrays.stream(ranks).map(this::member).distinct().toArray();
    if (chosen.length != ranks.length) {
      throw new MPIException(MPI.ERR_RANK, "a rank is listed twice in " + Arrays.toString(ranks));
    }
    return new Group(chosen);
  }

  /** Returns the members at all but these distinct positions. */
  public Group excl(int[] ranks) throws MPIException {
    return difference(this, incl(ranks));
  }

  /** As {@link #incl}, for ranges that are each a first position, a last one and a stride. */
  public Group rangeIncl(int[][] ranges) throws MPIException {
    return incl(Arrays.stream(ranges).flatMapToInt(this::expand).toArray());
  }

  /** As {@link #excl}, for ranges that are each a first position, a last one and a stride. */
  public Group rangeExcl(int[][] ranges) throws MPIException {
    return difference(this, rangeIncl(ranges));
  }

  /** Returns the members' positions in a group that must have them all. */
  int[] ranksIn(Group whole) {
    if (difference(this, whole).getSize() > 0) {
      throw new MPIException(MPI.ERR_GROUP, "the group has a member that the communicator lacks");
    }
    return translateRanks(this, firstRanks(getSize()), whole);
  }

  private IntStream expand(int[] range) {
    Checks.length(range.length, 3, "a range");
    int first = range[0];
    int stride = range[2];
    long distance = (long) range[1] - first;
    if (stride == 0 || distance * stride < 0 || distance / stride >= getSize()) {
      throw new MPIException(
          MPI.ERR_RANK,
          Arrays.toString(range)
              + " is not a first rank, a last rank and a stride within the group");
    }
    return IntStream.rangeClosed(0, (int) (distance / stride)).map(step -> first + step * stride);
  }

  private IntStream filter(Group other, boolean inOther) {
    int[] positions = other.positions();
    return Arrays.stream(members()).filter(rank -> (positions[rank] != MPI.UNDEFINED) == inOther);
  }

  /** Returns the position here of each rank of {@code COMM_WORLD}. */
  private int[] positions() {
    int[] positions = new int[Job.world().size];
    Arrays.fill(positions, MPI.UNDEFINED);
    int[] members = members();
    for (int position = 0; position < members.length; position++) {
      positions[members[position]] = position;
    }
    return positions;
  }

  private int member(int position) {
    return members()[Checks.index(position, getSize(), "a rank", MPI.ERR_RANK)];
  }

  private int[] members() {
    int[] members = worldRanks;
    if (members == null) {
      throw new MPIException(MPI.ERR_GROUP, "the group is null, or was freed");
    }
    return members;
  }

  /** mpiJava's name for {@link #getSize}. */
  public int Size() throws MPIException {
    return getSize();
  }

  /** mpiJava's name for {@link #getRank}. */
  public int Rank() throws MPIException {
    return getRank();
  }

  /** mpiJava's name for {@link #translateRanks}. */
  public static int[] Translate_ranks(Group group1, int[] ranks1, Group group2)
      throws MPIException {
    return translateRanks(group1, ranks1, group2);
  }

  /** mpiJava's name for {@link #compare}. */
  public static int Compare(Group group1, Group group2) throws MPIException {
    return compare(group1, group2);
  }

  /** mpiJava's name for {@link #union}. */
  public static Group Union(Group group1, Group group2) throws MPIException {
    return union(group1, group2);
  }

  /** mpiJava's name for {@link #intersection}. */
  public static Group Intersection(Group group1, Group group2) throws MPIException {
    return intersection(group1, group2);
  }

  /** mpiJava's name for {@link #difference}. */
  public static Group Difference(Group group1, Group group2) throws MPIException {
    return difference(group1, group2);
  }

  /** mpiJava's name for {@link #incl}. */
  public Group Incl(int[] ranks) throws MPIException {
    return incl(ranks);
  }

  /** mpiJava's name for {@link #excl}. */
  public Group Excl(int[] ranks) throws MPIException {
    return excl(ranks);
  }

  /** mpiJava's name for {@link #rangeIncl}. */
  public Group Range_incl(int[][] ranges) throws MPIException {
    return rangeIncl(ranges);
  }

  /** mpiJava's name for {@link #rangeExcl}. */
  public Group Range_excl(int[][] ranges) throws MPIException {
    return rangeExcl(ranges);
  }
}
