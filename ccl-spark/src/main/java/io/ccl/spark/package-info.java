/** ccl inside a Spark barrier stage. Start at {@link io.ccl.spark.CclSpark}. */
@NullMarked
package io.ccl.spark;

import org.jspecify.annotations.NullMarked;
