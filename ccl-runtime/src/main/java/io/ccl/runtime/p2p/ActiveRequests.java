package io.ccl.runtime.p2p;

import org.jspecify.annotations.Nullable;

/**
 * The unfinished transfers, oldest first, linked through their own fields. Nothing here allocates,
 * so none is lost or left waiting when the heap is full.
 */
final class ActiveRequests {
  private @Nullable MessageRequest first;
  private @Nullable MessageRequest last;

  @Nullable MessageRequest first() {
    return first;
  }

  boolean isEmpty() {
    return first == null;
  }

  void add(MessageRequest request) {
    request.previous = last;
    if (last == null) {
      first = request;
    } else {
      last.next = request;
    }
    last = request;
  }

  void remove(MessageRequest request) {
    if (request.previous == null) {
      first = request.next;
    } else {
      request.previous.next = request.next;
    }
    if (request.next == null) {
      last = request.previous;
    } else {
      request.next.previous = request.previous;
    }
    request.previous = null;
    request.next = null;
  }

  void failAll(Throwable cause) {
    for (MessageRequest request = first; request != null; request = first) {
      remove(request);
      request.fail(cause);
    }
  }
}
