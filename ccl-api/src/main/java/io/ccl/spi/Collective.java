package io.ccl.spi;

/**
 * The primitive collectives. Each constant gives the lengths of its input and output in blocks of
 * {@code count} elements, where {@code n} is the number of ranks. Constants may be added.
 */
public enum Collective {
  /** One block in, one out. */
  ALL_REDUCE("allReduce"),
  /** One block, which is both input and output. */
  BROADCAST("broadcast"),
  /** One block in; one out on the root. */
  REDUCE("reduce"),
  /** One block in, {@code n} out. */
  ALL_GATHER("allGather"),
  /** {@code n} blocks in, one out. */
  REDUCE_SCATTER("reduceScatter"),
  /** {@code n} blocks in, {@code n} out. */
  ALL_TO_ALL("allToAll"),
  /** One block in; {@code n} out on the root. */
  GATHER("gather"),
  /** {@code n} blocks in on the root; one out. */
  SCATTER("scatter"),
  /** One block, which is both input and output. */
  SCAN("scan"),
  /** One block, which is both input and output. */
  EXCLUSIVE_SCAN("exclusiveScan"),
  /** No data. */
  BARRIER("barrier");

  private final String methodName;

  Collective(String methodName) {
    this.methodName = methodName;
  }

  /** Returns the name of its method in {@link io.ccl.Communicator}. */
  public String methodName() {
    return methodName;
  }
}
