/** The built-in compressors. Users get them from the factories of {@link io.ccl.Compressor}. */
package io.ccl.internal.compression;
