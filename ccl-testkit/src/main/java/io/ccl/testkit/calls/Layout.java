package io.ccl.testkit.calls;

import io.ccl.testkit.data.Storage;

/**
 * Where a call's buffers are in memory.
 *
 * @param offset each buffer is a slice that starts this many elements into its memory
 * @param mixed whether the storage differs between ranks, and between input and output
 */
public record Layout(boolean inPlace, int offset, Storage storage, boolean mixed) {
  Storage storageOf(int buffer) {
    return storage.next(mixed ? buffer : 0);
  }

  @Override
  public String toString() {
    return "%s, offset %d, %s%s"
        .formatted(
            inPlace ? "in place" : "out of place", offset, mixed ? "mixed from " : "", storage);
  }
}
