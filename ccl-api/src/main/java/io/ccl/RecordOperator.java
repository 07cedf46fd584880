package io.ccl;

/**
 * The function of an operator from {@link ReduceOp#ofRecords}.
 *
 * @param <A> the class of the arrays, such as {@code double[]}
 */
@FunctionalInterface
public interface RecordOperator<A> {
  /**
   * Replaces each record of {@code left} by its combination with the record at the same index of
   * {@code right}. The left one comes from the lower ranks. The arrays belong to ccl, may be longer
   * than {@code length}, and must not be kept. The function may change {@code right}.
   *
   * @param length the number of elements to combine, from index 0; a whole number of records
   */
  void combine(A left, A right, int length);
}
