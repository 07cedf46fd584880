/**
 * What a backend implements, and what the runtime hands it. Start at {@link io.ccl.spi.Backend}.
 *
 * <p>Throughout this package offsets are in bytes. A parameter named {@code count} is in elements,
 * and one named {@code bytes} in bytes. Interfaces that a backend implements grow by default
 * methods only; those that the runtime implements may gain any kind of method.
 *
 * <p>If a later release adds a type, operator or collective, the runtime uses it with a backend
 * only if the backend has declared its support, through such a default method or through {@link
 * io.ccl.spi.NativeCollectives#accepts}.
 */
package io.ccl.spi;
