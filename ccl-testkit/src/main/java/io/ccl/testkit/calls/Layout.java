package io.ccl.testkit.calls;

import io.ccl.testkit.data.Storage;

/**
 * How a call's buffers lie.
 *
 * @param offset the elements before each buffer, which is a slice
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
