package io.ccl;

import java.util.Arrays;

/**
 * Where the rows of one dispatch go. A <em>choice</em> is a pair of a row and an expert. Making it
 * takes two all-to-alls: of the numbers of rows and choices, and of the choices themselves.
 *
 * <p>The choices that a rank receives are in the order of their ranks, and then of their rows.
 */
final class ExpertRoutes {
  // A choice travels as three ints. The first is the row's number among those that the two ranks
  // exchange or, within a rank, in the caller's buffer.
  private static final int ORIGIN = 0;
  private static final int EXPERT = 1;
  private static final int WEIGHT = 2;
  private static final int INTS = 3;

  /** The caller's rows. */
  final int rows;

  /** Where each of this rank's experts starts among the grouped rows, and then where they end. */
  final int[] expertStarts;

  /** Where each rank's rows start among those that are sent, and then where they end. */
  final int[] sentStarts;

  private final int[] receivedStarts;
  private final int[] rowsSent;
  private final int[] received;
  private final int[] places;
  private final int firstOwn;
  private final int endOwn;

  ExpertRoutes(ExpertRouter router, int[] rankOfExpert, int rows, int[] experts, float[] weights) {
    int rank = router.ranks.rank();
    int size = router.ranks.size();
    int perRow = rows == 0 ? 1 : experts.length / rows;
    this.rows = rows;

    // For each rank, the rows and then the choices that go to it.
    int[] counts = new int[2 * size];
    int[] lastRow = new int[size];
    Arrays.fill(lastRow, -1);
    for (int i = 0; i < experts.length; i++) {
      if (experts[i] != ExpertRouter.NO_EXPERT) {
        int target = rankOfExpert[experts[i]];
        counts[2 * target] += target == rank || lastRow[target] == i / perRow ? 0 : 1;
        counts[2 * target + 1]++;
        lastRow[target] = i / perRow;
      }
    }
    sentStarts = starts(counts, 0);
    int[] choiceStarts = starts(counts, 1);
    rowsSent = new int[sentStarts[size]];
    int[] sent = new int[Math.multiplyExact(INTS, choiceStarts[size])];
    int[] nextRow = sentStarts.clone();
    int[] nextChoice = choiceStarts.clone();
    Arrays.fill(lastRow, -1);
    for (int i = 0; i < experts.length; i++) {
      if (experts[i] != ExpertRouter.NO_EXPERT) {
        int target = rankOfExpert[experts[i]];
        int row = i / perRow;
        if (target != rank && lastRow[target] != row) {
          rowsSent[nextRow[target]++] = row;
          lastRow[target] = row;
        }
        int at = INTS * nextChoice[target]++;
        sent[at + ORIGIN] = target == rank ? row : nextRow[target] - 1 - sentStarts[target];
        sent[at + EXPERT] = experts[i];
        sent[at + WEIGHT] = Float.floatToRawIntBits(weights[i]);
      }
    }

    router.ranks.allToAll(DeviceBuffer.wrap(counts), DeviceBuffer.wrap(counts));
    receivedStarts = starts(counts, 0);
    int[] arrivalStarts = starts(counts, 1);
    received = new int[Math.multiplyExact(INTS, arrivalStarts[size])];
    router.ranks.allToAll(
        DeviceBuffer.wrap(sent),
        lengths(choiceStarts, INTS),
        DeviceBuffer.wrap(received),
        lengths(arrivalStarts, INTS));
    firstOwn = arrivalStarts[rank];
    endOwn = arrivalStarts[rank + 1];
    for (int source = 0; source < size; source++) {
      for (int i = arrivalStarts[source]; source != rank && i < arrivalStarts[source + 1]; i++) {
        received[INTS * i + ORIGIN] += receivedStarts[source];
      }
    }
    expertStarts = new int[router.endExpert() - router.firstExpert() + 1];
    places = new int[arrivalStarts[size]];
    groupByExpert(router.firstExpert());
  }

  private void groupByExpert(int firstExpert) {
    for (int i = 0; i < places.length; i++) {
      expertStarts[received[INTS * i + EXPERT] - firstExpert + 1]++;
    }
    for (int expert = 1; expert < expertStarts.length; expert++) {
      expertStarts[expert] += expertStarts[expert - 1];
    }
    int[] next = expertStarts.clone();
    for (int i = 0; i < places.length; i++) {
      places[i] = next[received[INTS * i + EXPERT] - firstExpert]++;
    }
  }

  int remoteRowsSent() {
    return rowsSent.length;
  }

  int remoteRowsReceived() {
    return receivedStarts[receivedStarts.length - 1];
  }

  /** Returns which of the caller's rows is at a position among those that are sent. */
  int rowSent(int position) {
    return rowsSent[position];
  }

  long[] sendCounts(int width) {
    return lengths(sentStarts, width);
  }

  long[] receiveCounts(int width) {
    return lengths(receivedStarts, width);
  }

  /** Returns how many choices this rank has received, its own included. */
  int choices() {
    return places.length;
  }

  int firstOwnChoice() {
    return firstOwn;
  }

  boolean isOwn(int choice) {
    return choice >= firstOwn && choice < endOwn;
  }

  /**
   * Returns a choice's row: in the caller's buffer if it is this rank's, or among those received.
   */
  int origin(int choice) {
    return received[INTS * choice + ORIGIN];
  }

  /** Returns a choice's position among the grouped rows. */
  int place(int choice) {
    return places[choice];
  }

  float weight(int choice) {
    return Float.intBitsToFloat(received[INTS * choice + WEIGHT]);
  }

  /** Returns the running totals of the first or the second number of each pair. */
  private static int[] starts(int[] pairs, int which) {
    int[] starts = new int[pairs.length / 2 + 1];
    for (int rank = 1; rank < starts.length; rank++) {
      starts[rank] = Math.addExact(starts[rank - 1], pairs[2 * (rank - 1) + which]);
    }
    return starts;
  }

  private static long[] lengths(int[] starts, int width) {
    long[] lengths = new long[starts.length - 1];
    Arrays.setAll(lengths, rank -> (long) (starts[rank + 1] - starts[rank]) * width);
    return lengths;
  }
}
