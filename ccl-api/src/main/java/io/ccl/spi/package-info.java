/**
 * What a backend implements, and what the runtime hands it. Start at {@link io.ccl.spi.Backend}.
 *
 * <p>Throughout this package offsets are in bytes. A parameter named {@code count} is in elements,
 * and one named {@code bytes} in bytes. Interfaces that a backend implements grow by default
 * methods only; those that the runtime implements may gain any.
 *
 * <p>A backend is asked for a type, operator or collective that a later release adds only after it
 * has agreed through such a method, or through {@link io.ccl.spi.NativeCollectives#accepts}.
 */
package io.ccl.spi;
