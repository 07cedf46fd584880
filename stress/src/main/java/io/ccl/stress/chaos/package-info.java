/** Starts ranks on hosts of its own, injects faults, and judges what the ranks report. */
@NullMarked
package io.ccl.stress.chaos;

import org.jspecify.annotations.NullMarked;
