package io.ccl.backend.ucx;

/** A queue of unfinished UCX requests, which end in order. An entry is 0 if it ended at once. */
final class Requests {
  private final Peer peer;
  private final long[] entries;
  private int first;
  private int size;

  Requests(Peer peer, int capacity) {
    this.peer = peer;
    this.entries = new long[capacity];
  }

  boolean isEmpty() {
    return size == 0;
  }

  boolean isFull() {
    return size == entries.length;
  }

  /** Adds what a call of UCX returned. */
  void add(long statusPointer) {
    if (UcxAbi.isError(statusPointer)) {
      peer.fail(statusPointer);
    }
    entries[(first + size++) % entries.length] = statusPointer;
  }

  /** Removes the oldest entry and returns true, if it has succeeded. One that failed stays. */
  boolean poll() {
    long request = entries[first];
    if (size == 0 || UcxAbi.isError(request)) {
      return false;
    }
    if (request != 0) {
      byte status = Ucp.status(request);
      if (status == UcxAbi.UCS_INPROGRESS) {
        return false;
      }
      Ucp.free(request);
      if (status != UcxAbi.UCS_OK) {
        entries[first] = status;
        peer.fail(status);
        return false;
      }
    }
    first = (first + 1) % entries.length;
    size--;
    return true;
  }

  /** Returns whether all have succeeded. */
  boolean pollAll() {
    while (poll()) {}
    return size == 0;
  }

  /** Cancels the receives that have not matched, and gives all requests back to UCX. */
  void release(long worker) {
    for (; size > 0; size--) {
      long request = entries[(first + size - 1) % entries.length];
      if (request != 0 && !UcxAbi.isError(request)) {
        Ucp.cancel(worker, request);
        Ucp.free(request);
      }
    }
  }
}
