/** jcstress tests of the ring that carries bytes between threads and between processes. */
@NullMarked
package io.ccl.stress.ring;

import org.jspecify.annotations.NullMarked;
