/**
 * Copying and arithmetic on memory segments, through {@link io.ccl.backend.cpu.kernel.Copies} and
 * {@link io.ccl.backend.cpu.kernel.Arithmetic}.
 *
 * <p>The JIT compiler keeps one type profile of the JDK's segment code for the whole JVM. Once that
 * code has seen a few segment classes, every access becomes a virtual call and vectors are boxed.
 * So each kernel is cloned, as a hidden class, for each operator and each combination of segment
 * classes in use. In a clone these are constants, and the compiler needs no profile.
 *
 * <p>The arithmetic kernels are generated from {@code src/main/kernels}.
 */
package io.ccl.backend.cpu.kernel;
