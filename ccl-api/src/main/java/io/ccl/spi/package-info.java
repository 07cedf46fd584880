/**
 * What a backend implements, and what the runtime hands it. Start at {@link io.ccl.spi.Backend}.
 *
 * <p>Throughout this package offsets are in bytes. A parameter named {@code count} is in elements,
 * and one named {@code bytes} in bytes. Interfaces that a backend implements grow by default
 * methods only; those that the runtime implements may gain any.
 */
package io.ccl.spi;
