package io.ccl.internal;

import io.ccl.CclException;

/** The most bytes that one encoded object may have. */
public record ObjectLimit(int maxBytes) {
  /** Returns the length of an object of that rank's, or throws if it is over the limit. */
  public int check(long bytes, int rank) {
    if (bytes < 0 || bytes > maxBytes) {
      throw new CclException(
          ("an object of rank %d has %d bytes, but the limit is %d: raise it on all ranks with"
                  + " objects(codec).withMaxBytes, or send the value in parts")
              .formatted(rank, bytes, maxBytes));
    }
    return (int) bytes;
  }
}
