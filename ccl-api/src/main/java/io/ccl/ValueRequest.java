package io.ccl;

import io.ccl.internal.Pending;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking call whose blocking form returns something.
 *
 * @param <V> what it returns
 */
public final class ValueRequest<V extends @Nullable Object> extends Request {
  private final Supplier<V> result;

  ValueRequest(Pending<V> pending) {
    super(pending);
    this.result = pending::await;
  }

  <S> ValueRequest(Pending<S> pending, Function<S, V> view) {
    super(pending);
    this.result = () -> view.apply(pending.await());
  }

  /** Waits as {@link #await()} does, and returns the result. */
  public V result() {
    return result.get();
  }

  /** As {@link #toFuture}, with the result. */
  public CompletableFuture<V> resultFuture() {
    return future(result);
  }
}
