package mpi;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A non-blocking call in progress: ccl's requests, and what remains to do once they have ended. */
final class Operation {
  private final Context context;
  private final List<io.ccl.Request> requests;
  private final Supplier<Status> conclusion;
  private @Nullable Status status;
  private @Nullable MPIException failure;

  /** The conclusion runs once, after the requests have succeeded, in the thread that waits. */
  Operation(Context context, List<io.ccl.Request> requests, Supplier<Status> conclusion) {
    this.context = context;
    this.requests = requests;
    this.conclusion = conclusion;
    context.retain();
  }

  /** Returns an operation that only waits for a request. */
  static Operation of(Context context, io.ccl.Request request) {
    return new Operation(context, List.of(request), Status::empty);
  }

  /** Returns an operation that has nothing to wait for. */
  static Operation done(Context context, Status status) {
    return new Operation(context, List.of(), () -> status);
  }

  /** Returns an operation that ends once all of these have. */
  static Operation allOf(Context context, List<Operation> parts) {
    List<io.ccl.Request> all = new ArrayList<>();
    for (Operation part : parts) {
      all.addAll(part.requests);
    }
    return new Operation(
        context,
        all,
        () -> {
          awaitAll(parts);
          return Status.empty();
        });
  }

  /** Waits for all, even if some fail, and then throws the first failure. */
  static void awaitAll(List<Operation> operations) {
    MPIException first = null;
    for (Operation operation : operations) {
      try {
        operation.await();
      } catch (MPIException e) {
        first = first == null ? e : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }

  /** Returns a request that has yet to end, or null if {@link #await} would not wait. */
  io.ccl.@Nullable Request unfinished() {
    for (io.ccl.Request request : requests) {
      if (!request.isDone()) {
        return request;
      }
    }
    return null;
  }

  boolean isDone() {
    return unfinished() == null;
  }

  /** Withdraws a receive that nothing has matched. Any other call goes on. */
  void cancel() {
    if (requests.size() == 1) {
      requests.getFirst().cancel();
    }
  }

  /** Waits for the end. Every call gives the same status, or throws the same failure. */
  synchronized Status await() {
    if (status == null && failure == null) {
      try {
        io.ccl.Request.awaitAll(requests);
        status = conclusion.get();
      } catch (CancellationException e) {
        status = Status.empty();
        status.setCancelled(true);
      } catch (RuntimeException e) {
        failure = context.raise(e);
      }
      context.release();
    }
    if (failure != null) {
      throw failure;
    }
    return Objects.requireNonNull(status);
  }
}
