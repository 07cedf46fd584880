/** The programs that ranks run under chaos and in a soak. They use only the public API. */
@NullMarked
package io.ccl.stress.rank;

import org.jspecify.annotations.NullMarked;
