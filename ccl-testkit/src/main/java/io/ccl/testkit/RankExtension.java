package io.ccl.testkit;

import io.ccl.CclOptions;
import io.ccl.Communicator;
import io.ccl.testkit.harness.RankRun;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.ReflectionSupport;

/** Expands a {@link RankTest} into one test for each world size. */
final class RankExtension implements TestTemplateInvocationContextProvider {
  @Override
  public boolean supportsTestTemplate(ExtensionContext context) {
    return AnnotationSupport.isAnnotated(context.getTestMethod(), RankTest.class);
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext context) {
    RankTest test =
        AnnotationSupport.findAnnotation(context.getTestMethod(), RankTest.class).orElseThrow();
    if (test.ranks().length == 0
        || IntStream.of(test.ranks()).anyMatch(size -> size < 1)
        || test.deadlineSeconds() < 1) {
      throw new ExtensionConfigurationException(
          "@RankTest takes one or more positive ranks, and a positive deadline");
    }
    CclOptions.Builder options = CclOptions.builder();
    for (String setting : test.settings()) {
      String[] parts = setting.split("=", 2);
      if (parts.length != 2) {
        throw new ExtensionConfigurationException(
            "@RankTest has the setting \"" + setting + "\", but takes name=value");
      }
      options.setting(parts[0], parts[1]);
    }
    Duration deadline = Duration.ofSeconds(test.deadlineSeconds());
    return IntStream.of(test.ranks())
        .mapToObj(size -> new WorldInvocation(size, options.build(), deadline));
  }

  private record WorldInvocation(int size, CclOptions options, Duration deadline)
      implements TestTemplateInvocationContext, ParameterResolver, InvocationInterceptor {
    @Override
    public String getDisplayName(int invocationIndex) {
      return size + (size == 1 ? " rank" : " ranks");
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return List.of(this);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
      return parameter.getParameter().getType() == Communicator.class
          && parameter.getDeclaringExecutable().equals(context.getTestMethod().orElse(null));
    }

    /** Returns a placeholder, which each rank replaces with its own communicator. */
    @Override
    public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
      return null;
    }

    @Override
    public void interceptTestTemplateMethod(
        Invocation<Void> invocation,
        ReflectiveInvocationContext<Method> call,
        ExtensionContext context) {
      invocation.skip();
      Method method = call.getExecutable();
      RankRun.run(
          size,
          options,
          deadline,
          world -> {
            Object[] arguments = call.getArguments().toArray();
            for (int i = 0; i < arguments.length; i++) {
              if (method.getParameterTypes()[i] == Communicator.class) {
                arguments[i] = world;
              }
            }
            ReflectionSupport.invokeMethod(method, context.getRequiredTestInstance(), arguments);
          });
    }
  }
}
