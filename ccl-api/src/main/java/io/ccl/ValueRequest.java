package io.ccl;

import io.ccl.internal.Pending;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking call whose blocking form returns something.
 *
 * @param <V> what it returns
 */
public final class ValueRequest<V extends @Nullable Object> extends Request {
  private final Supplier<V> awaitResult;
  private final AtomicReference<@Nullable V> firstResult = new AtomicReference<>();

  ValueRequest(Pending<V> pending) {
    super(pending);
    this.awaitResult = pending::await;
  }

  <S extends @Nullable Object> ValueRequest(Pending<S> pending, Function<S, V> view) {
    super(pending);
    this.awaitResult = () -> view.apply(pending.await());
  }

  /** {@code result} is called only once the request has ended well. */
  ValueRequest(Pending<?> pending, Supplier<V> result) {
    super(pending);
    this.awaitResult =
        () -> {
          pending.await();
          return result.get();
        };
  }

  /** Waits as {@link #await()} does, and returns the result. */
  public V result() {
    V result = awaitResult.get();
    // Every call returns the same object.
    V earlier = firstResult.compareAndExchange(null, result);
    return earlier == null ? result : earlier;
  }

  /** As {@link #toFuture}, with the result. */
  public CompletableFuture<V> resultFuture() {
    return future(this::result);
  }
}
