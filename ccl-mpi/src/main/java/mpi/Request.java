package mpi;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking call. A wait or a successful test <i>completes</i> it: the buffers may then be
 * used, and the request becomes null, or inactive if it is a {@link Prequest}. Calls on arrays of
 * requests skip those that are null or inactive. Methods that start with a capital letter are
 * mpiJava's.
 */
public sealed class Request implements Freeable permits Prequest {
  volatile @Nullable Operation operation;

  Request(@Nullable Operation operation) {
    this.operation = operation;
  }

  /** Makes this request null. A call in progress goes on. */
  @Override
  public void free() throws MPIException {
    Operation active = operation;
    if (active != null) {
      operation = null;
      Detached.free(active);
    }
  }

  /**
   * Withdraws a receive that no message has matched; any other call goes on. It must still be
   * completed.
   */
  public final void cancel() throws MPIException {
    Operation active = operation;
    if (active != null) {
      active.cancel();
    }
  }

  /** Returns whether it was completed or freed; a {@link Prequest} is null only once freed. */
  public boolean isNull() {
    return operation == null;
  }

  /** Waits for the call, and completes it. */
  public final Status waitStatus() throws MPIException {
    Job.noteThread();
    Operation active = operation;
    if (active == null) {
      return Status.empty();
    }
    try {
      Status status = active.await();
      Detached.concludeFreed();
      return status;
    } finally {
      operation = null;
    }
  }

  /** As {@link #waitStatus}, with no result. */
  public final void waitFor() throws MPIException {
    waitStatus();
  }

  /** Completes the call if it has ended, and otherwise returns null. */
  public final @Nullable Status testStatus() throws MPIException {
    return isDone() ? waitStatus() : null;
  }

  /** Completes the call if it has ended, and returns whether it had. */
  public final boolean test() throws MPIException {
    return testStatus() != null;
  }

  /** As {@link #testStatus}, but the request stays active. */
  public final @Nullable Status getStatus() throws MPIException {
    Operation active = operation;
    if (active == null) {
      return Status.empty();
    }
    return active.isDone() ? active.await() : null;
  }

  private boolean isDone() {
    Operation active = operation;
    return active == null || active.isDone();
  }

  /**
   * Waits for one call and completes it. The status has its index, or {@link MPI#UNDEFINED} if none
   * is active.
   */
  public static Status waitAnyStatus(@Nullable Request[] requests) throws MPIException {
    return Objects.requireNonNull(completeAny(requests, true));
  }

  /** As {@link #waitAnyStatus}, and returns the index. */
  public static int waitAny(@Nullable Request[] requests) throws MPIException {
    return waitAnyStatus(requests).index;
  }

  /** As {@link #waitAnyStatus}, but returns null rather than wait. */
  public static @Nullable Status testAnyStatus(@Nullable Request[] requests) throws MPIException {
    return completeAny(requests, false);
  }

  /** As {@link #waitAny}, but returns {@link MPI#UNDEFINED} rather than wait. */
  public static int testAny(@Nullable Request[] requests) throws MPIException {
    Status status = testAnyStatus(requests);
    return status == null ? MPI.UNDEFINED : status.index;
  }

  /**
   * Waits for all calls and completes them, even if some fail; it then throws the first failure.
   */
  public static Status[] waitAllStatus(@Nullable Request[] requests) throws MPIException {
    return complete(requests, Group.firstRanks(requests.length));
  }

  /** As {@link #waitAllStatus}, with no result. */
  public static void waitAll(@Nullable Request[] requests) throws MPIException {
    waitAllStatus(requests);
  }

  /** Completes all calls if all have ended, and otherwise completes none and returns null. */
  public static Status @Nullable [] testAllStatus(@Nullable Request[] requests)
      throws MPIException {
    for (Request request : requests) {
      if (request != null && !request.isDone()) {
        return null;
      }
    }
    return waitAllStatus(requests);
  }

  /** As {@link #testAllStatus}, and returns whether all had ended. */
  public static boolean testAll(@Nullable Request[] requests) throws MPIException {
    return testAllStatus(requests) != null;
  }

  /**
   * Waits for one call, and completes all that have ended. Each status has an index. Returns null
   * if none is active.
   */
  public static Status @Nullable [] waitSomeStatus(@Nullable Request[] requests)
      throws MPIException {
    int[] ended = ended(requests, requests.length, true);
    return ended == null ? null : complete(requests, ended);
  }

  /** As {@link #waitSomeStatus}, and returns the indices. */
  public static int @Nullable [] waitSome(@Nullable Request[] requests) throws MPIException {
    return indices(waitSomeStatus(requests));
  }

  /** As {@link #waitSomeStatus}, but returns an empty array rather than wait. */
  public static Status @Nullable [] testSomeStatus(@Nullable Request[] requests)
      throws MPIException {
    int[] ended = ended(requests, requests.length, false);
    return ended == null ? null : complete(requests, ended);
  }

  /** As {@link #testSomeStatus}, and returns the indices. */
  public static int @Nullable [] testSome(@Nullable Request[] requests) throws MPIException {
    return indices(testSomeStatus(requests));
  }

  private static @Nullable Status completeAny(@Nullable Request[] requests, boolean wait) {
    int[] ended = ended(requests, 1, wait);
    if (ended == null) {
      Status none = Status.empty();
      none.index = MPI.UNDEFINED;
      return none;
    }
    return ended.length == 0 ? null : complete(requests, ended)[0];
  }

  /**
   * Returns the indices of up to {@code most} active calls that have ended, or null if none is
   * active.
   */
  private static int @Nullable [] ended(@Nullable Request[] requests, int most, boolean wait) {
    Job.noteThread();
    int[] found = new int[most];
    while (true) {
      int count = 0;
      List<io.ccl.Request> unfinished = new ArrayList<>();
      for (int i = 0; i < requests.length && count < most; i++) {
        Request request = requests[i];
        Operation active = request == null ? null : request.operation;
        if (active != null) {
          io.ccl.Request part = active.unfinished();
          if (part == null) {
            found[count++] = i;
          } else {
            unfinished.add(part);
          }
        }
      }
      if (count == 0 && unfinished.isEmpty()) {
        return null;
      }
      if (count > 0 || !wait) {
        return Arrays.copyOf(found, count);
      }
      try {
        io.ccl.Request.awaitAny(unfinished);
      } catch (RuntimeException e) {
        throw MPIException.from(e);
      }
    }
  }

  private static Status[] complete(@Nullable Request[] requests, int[] indices) {
    Status[] statuses = new Status[indices.length];
    MPIException first = null;
    for (int i = 0; i < indices.length; i++) {
      Request request = requests[indices[i]];
      try {
        statuses[i] = request == null ? Status.empty() : request.waitStatus();
        statuses[i].index = indices[i];
      } catch (MPIException e) {
        first = first == null ? e : first;
      }
    }
    if (first != null) {
      throw first;
    }
    return statuses;
  }

  private static int @Nullable [] indices(Status @Nullable [] statuses) {
    return statuses == null ? null : Arrays.stream(statuses).mapToInt(Status::getIndex).toArray();
  }

  /** mpiJava's name for {@link #waitStatus}. */
  public Status Wait() throws MPIException {
    return waitStatus();
  }

  /** mpiJava's name for {@link #testStatus}. */
  public @Nullable Status Test() throws MPIException {
    return testStatus();
  }

  /** mpiJava's name for {@link #free}. */
  public void Free() throws MPIException {
    free();
  }

  /** mpiJava's name for {@link #cancel}. */
  public void Cancel() throws MPIException {
    cancel();
  }

  /** mpiJava's name for {@link #isNull}. */
  public boolean Is_null() {
    return isNull();
  }

  /** mpiJava's name for {@link #waitAnyStatus}. */
  public static Status Waitany(@Nullable Request[] requests) throws MPIException {
    return waitAnyStatus(requests);
  }

  /** mpiJava's name for {@link #testAnyStatus}. */
  public static @Nullable Status Testany(@Nullable Request[] requests) throws MPIException {
    return testAnyStatus(requests);
  }

  /** mpiJava's name for {@link #waitAllStatus}. */
  public static Status[] Waitall(@Nullable Request[] requests) throws MPIException {
    return waitAllStatus(requests);
  }

  /** mpiJava's name for {@link #testAllStatus}. */
  public static Status @Nullable [] Testall(@Nullable Request[] requests) throws MPIException {
    return testAllStatus(requests);
  }

  /** mpiJava's name for {@link #waitSomeStatus}. */
  public static Status @Nullable [] Waitsome(@Nullable Request[] requests) throws MPIException {
    return waitSomeStatus(requests);
  }

  /**
   * As {@link #testSomeStatus}, but the array is also empty if no request is active, as in MPJ
   * Express.
   */
  public static Status[] Testsome(@Nullable Request[] requests) throws MPIException {
    Status[] ended = testSomeStatus(requests);
    return ended == null ? new Status[0] : ended;
  }
}
