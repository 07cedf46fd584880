package mpi;

import io.ccl.Ccl;
import io.ccl.CclOptions;
import io.ccl.Communicator;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Duration;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/**
 * Runs each test as an MPI program on four threads. MPI's state is static, so each rank loads
 * package mpi for itself.
 */
final class OnFourRanks implements InvocationInterceptor {
  @Override
  public void interceptTestMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> test,
      ExtensionContext context) {
    invocation.skip();
    CclOptions options = CclOptions.builder().timeout(Duration.ofSeconds(30)).build();
    Ccl.run(4, options, communicator -> runRank(communicator, test.getExecutable()));
  }

  private static void runRank(Communicator communicator, Method test) {
    try (URLClassLoader loader = new RankLoader()) {
      Thread.currentThread().setContextClassLoader(loader);
      Method run =
          loader
              .loadClass(Ranks.class.getName())
              .getDeclaredMethod("run", Communicator.class, String.class, String.class);
      run.setAccessible(true);
      run.invoke(null, communicator, test.getDeclaringClass().getName(), test.getName());
    } catch (ReflectiveOperationException | IOException e) {
      Throwable cause = e;
      while (cause instanceof InvocationTargetException) {
        cause = cause.getCause();
      }
      throw new AssertionError("rank " + communicator.rank() + ": " + cause, cause);
    }
  }

  private static final class RankLoader extends URLClassLoader {
    RankLoader() {
      super(new URL[] {location(MPI.class), location(Ranks.class)}, MPI.class.getClassLoader());
    }

    private static URL location(Class<?> type) {
      return type.getProtectionDomain().getCodeSource().getLocation();
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve)
        throws ClassNotFoundException {
      if (!name.startsWith("mpi.")) {
        return super.loadClass(name, resolve);
      }
      Class<?> loaded = findLoadedClass(name);
      return loaded == null ? findClass(name) : loaded;
    }
  }
}
