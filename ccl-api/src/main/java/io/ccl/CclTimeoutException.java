package io.ccl;

import java.util.Arrays;
import java.util.List;

/** A wait took longer than the timeout. */
public final class CclTimeoutException extends CclException {
  private static final long serialVersionUID = 1;

  private final int[] missingRanks;

  /** Creates an exception that names the ranks that were waited for. */
  public CclTimeoutException(List<Integer> missingRanks, String message) {
    super(message);
    this.missingRanks = missingRanks.stream().mapToInt(Integer::intValue).sorted().toArray();
  }

  /** Returns the ranks that were waited for, in ascending order. */
  public List<Integer> missingRanks() {
    return Arrays.stream(missingRanks).boxed().toList();
  }
}
