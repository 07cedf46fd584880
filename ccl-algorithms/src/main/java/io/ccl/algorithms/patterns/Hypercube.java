package io.ccl.algorithms.patterns;

/**
 * Maps a team of any size onto the corners of a hypercube. If the size is no power of two, the
 * first members form pairs: the odd member of a pair takes a corner on behalf of both, and the even
 * one is idle.
 */
final class Hypercube {
  private final Team team;
  private final int corners;
  private final int pairs;

  Hypercube(Team team) {
    this.team = team;
    this.corners = Integer.highestOneBit(team.size());
    this.pairs = team.size() - corners;
  }

  /** Returns a cube with the team's first member at its last corner, which is never idle. */
  static Hypercube rootedAtFirst(Team team) {
    return new Hypercube(team.startingAt(team.rank(1)));
  }

  /** Returns how many corners a corner's subtree has, in a binomial tree from the last corner. */
  int span(int corner) {
    return Integer.lowestOneBit(corner + 1);
  }

  int corners() {
    return corners;
  }

  boolean isPaired() {
    return team.me() < 2 * pairs;
  }

  boolean isIdle() {
    return isPaired() && team.me() % 2 == 0;
  }

  /** Returns the other rank of this one's pair. */
  int partner() {
    return team.rank(team.me() ^ 1);
  }

  int corner() {
    return isPaired() ? team.me() / 2 : team.me() - pairs;
  }

  /** Returns the rank at the corner whose number differs from this one's in the given bit. */
  int across(int bit) {
    return team.rank(firstMember((corner() ^ bit) + 1) - 1);
  }

  /** Returns the index of the first member that a corner represents. */
  int firstMember(int corner) {
    return corner + Math.min(corner, pairs);
  }

  /** Folds each pair at its corner, and returns where this rank's contribution now is. */
  Range enter(ScheduleBuilder b, Range work, Range in) {
    if (isIdle()) {
      b.send(partner(), in);
    } else if (isPaired()) {
      b.receiveLeft(partner(), work, in);
    }
    b.endRound();
    return isPaired() ? work : in;
  }

  /** Sends a result from a pair's corner to its idle member. */
  void leave(ScheduleBuilder b, Range result) {
    b.endRound();
    if (isIdle()) {
      b.receive(partner(), result);
    } else if (isPaired()) {
      b.send(partner(), result);
    }
    b.endRound();
  }
}
