package io.ccl.testkit.wrappers;

import io.ccl.DataType;
import io.ccl.spi.Backend;
import io.ccl.spi.Group;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;
import io.ccl.spi.Settings;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;

/** A backend whose transports are wrapped, and which is otherwise unchanged. */
record WrappedBackend(Backend inner, BiFunction<RankContext, RankTransport, RankTransport> wrapper)
    implements Backend {
  @Override
  public String name() {
    return inner.name();
  }

  @Override
  public Optional<String> whyUnavailable(Settings settings) {
    return inner.whyUnavailable(settings);
  }

  @Override
  public Set<String> settingNames() {
    return inner.settingNames();
  }

  @Override
  public List<String> describe(Settings settings) {
    return inner.describe(settings);
  }

  @Override
  public boolean supportsTls() {
    return inner.supportsTls();
  }

  @Override
  public RankBackend open(RankContext context) {
    RankBackend opened = inner.open(context);
    return new RankBackend() {
      @Override
      public <T> RankDevice<T> device(DataType<T> type) {
        return opened.device(type);
      }

      @Override
      public boolean supports(DataType<?> type) {
        return opened.supports(type);
      }

      @Override
      public RankTransport connect(Group group) {
        return wrapper.apply(context, opened.connect(group));
      }

      @Override
      public Optional<NativeCollectives> nativeCollectives(Group group) {
        return opened.nativeCollectives(group);
      }

      @Override
      public <E> Optional<E> extension(Class<E> type) {
        return opened.extension(type);
      }

      @Override
      public void close() {
        opened.close();
      }
    };
  }
}
