/**
 * Copying and arithmetic on memory segments, through {@link io.ccl.backend.cpu.kernel.Copies} and
 * {@link io.ccl.backend.cpu.kernel.Arithmetic}.
 *
 * <p>The JDK's segment code has one type profile for the whole JVM. Once it has seen a few kinds of
 * segment, every access becomes a virtual call and vectors are boxed. So a kernel is a template
 * that is cloned, as a hidden class, for each operator and each combination of segment classes in
 * use. In a clone these are constants, and the compiler needs no profile.
 *
 * <p>The arithmetic kernels are generated from {@code src/main/kernels}.
 */
package io.ccl.backend.cpu.kernel;
