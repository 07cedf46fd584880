/**
 * Collective communication between threads, processes, hosts and GPUs. Start at {@link io.ccl.Ccl}.
 */
package io.ccl;
