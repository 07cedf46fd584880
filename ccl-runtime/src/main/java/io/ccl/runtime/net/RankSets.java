package io.ccl.runtime.net;

import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;

/** Sets of ranks, as lists and as text. */
public final class RankSets {
  private static final int MOST_RUNS_SHOWN = 32;

  private RankSets() {}

  public static BitSet of(Collection<Integer> ranks) {
    BitSet set = new BitSet();
    ranks.forEach(set::set);
    return set;
  }

  public static List<Integer> list(BitSet ranks) {
    return ranks.stream().boxed().toList();
  }

  /** Returns text such as {@code rank 2} or {@code ranks 0, 4-7}. */
  public static String words(BitSet ranks) {
    StringJoiner text = new StringJoiner(", ", ranks.cardinality() == 1 ? "rank " : "ranks ", "");
    int first = ranks.nextSetBit(0);
    for (int runs = 0; first >= 0; runs++) {
      if (runs == MOST_RUNS_SHOWN) {
        return text + " and " + ranks.get(first, ranks.length()).cardinality() + " more";
      }
      int last = ranks.nextClearBit(first) - 1;
      text.add(first == last ? Integer.toString(first) : first + "-" + last);
      first = ranks.nextSetBit(last + 1);
    }
    return text.setEmptyValue("no rank").toString();
  }
}
