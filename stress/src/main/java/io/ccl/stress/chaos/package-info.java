/** Starts ranks on simulated hosts, injects faults, and checks what the ranks report. */
@NullMarked
package io.ccl.stress.chaos;

import org.jspecify.annotations.NullMarked;
