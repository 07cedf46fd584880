package io.ccl.spark;

import io.ccl.Communicator;
import java.io.Serializable;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * What one rank does with its partition. Spark serialises it, with all that it captures.
 *
 * @param <T> the type of the partition's rows
 * @param <R> the type of the result
 */
@FunctionalInterface
public interface RankFunction<T, R extends @Nullable Object> extends Serializable {
  /**
   * Runs in a Spark task.
   *
   * @param world has a rank for each partition, with the same number; the function need not close
   *     it
   * @param rows the partition, which may be empty
   */
  R apply(Communicator world, Iterator<T> rows) throws Exception;
}
