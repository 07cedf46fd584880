/** Data-parallel training for the Deep Java Library. Start at {@link io.ccl.djl.DataParallel}. */
@NullMarked
package io.ccl.djl;

import org.jspecify.annotations.NullMarked;
