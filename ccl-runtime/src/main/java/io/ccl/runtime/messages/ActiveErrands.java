package io.ccl.runtime.messages;

import org.jspecify.annotations.Nullable;

/**
 * The unfinished transfers, oldest first, linked through their own fields. Nothing here allocates,
 * so none is lost or left waiting when the heap is full.
 */
final class ActiveErrands {
  private @Nullable Errand first;
  private @Nullable Errand last;

  @Nullable Errand first() {
    return first;
  }

  boolean isEmpty() {
    return first == null;
  }

  void add(Errand errand) {
    errand.previous = last;
    if (last == null) {
      first = errand;
    } else {
      last.next = errand;
    }
    last = errand;
  }

  void remove(Errand errand) {
    if (errand.previous == null) {
      first = errand.next;
    } else {
      errand.previous.next = errand.next;
    }
    if (errand.next == null) {
      last = errand.previous;
    } else {
      errand.next.previous = errand.previous;
    }
    errand.previous = null;
    errand.next = null;
  }

  void failAll(Throwable cause) {
    for (Errand errand = first; errand != null; errand = first) {
      remove(errand);
      errand.fail(cause);
    }
  }
}
