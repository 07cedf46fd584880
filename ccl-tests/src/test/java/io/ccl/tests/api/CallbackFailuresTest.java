package io.ccl.tests.api;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.Communicator;
import io.ccl.Compressor;
import io.ccl.DeviceBuffer;
import io.ccl.PeerFailedException;
import io.ccl.ReduceOp;
import io.ccl.Request;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever the user's code throws within a call fails that call on all ranks. */
class CallbackFailuresTest {
  /** Throwables that Kotlin, Scala or faulty code can throw from a method that declares none. */
  enum Thrown {
    CHECKED,
    ERROR,
    BARE_THROWABLE,
    UNPRINTABLE;

    RuntimeException raise() {
      return throwUnchecked(
          switch (this) {
            case CHECKED -> new IOException("boom");
            case ERROR -> new StackOverflowError("boom");
            case BARE_THROWABLE -> new Throwable("boom");
            case UNPRINTABLE -> new Unprintable();
          });
    }

    String expectedText() {
      return this == UNPRINTABLE ? "Unprintable" : "boom";
    }
  }

  private static final class Unprintable extends RuntimeException {
    private static final long serialVersionUID = 1;

    @Override
    public String getMessage() {
      throw new IllegalStateException("no message");
    }
  }

  @SuppressWarnings("unchecked")
  private static <T extends Throwable> RuntimeException throwUnchecked(Throwable thrown) throws T {
    throw (T) thrown;
  }

  @ParameterizedTest
  @EnumSource(Thrown.class)
  void anOperatorThatThrowsFailsAllRanks(Thrown thrown) {
    for (String backend : List.of("cpu", "tcp")) {
      expectAllToFail(backend, thrown, world -> world.allReduce(new float[4], op(world, thrown)));
    }
  }

  @ParameterizedTest
  @EnumSource(Thrown.class)
  void anOperatorThatThrowsOnTheProgressThreadFailsAllRanks(Thrown thrown) {
    expectAllToFail(
        "cpu",
        thrown,
        world -> {
          Request request = world.async().allReduce(new float[4], op(world, thrown));
          ThreadRanks.until(request::isDone);
          request.await();
        });
  }

  @ParameterizedTest
  @EnumSource(Thrown.class)
  void aShardStepThatThrowsFailsAllRanks(Thrown thrown) {
    expectAllToFail(
        "cpu",
        thrown,
        world ->
            world.allReduceSharded(
                DeviceBuffer.wrap(new float[4]),
                ReduceOp.SUM,
                (_, _) -> {
                  if (world.rank() == 0) {
                    throw thrown.raise();
                  }
                }));
  }

  @ParameterizedTest
  @ValueSource(strings = {"name", "newCodec", "maxPayloadBytes", "survey", "encode", "decode"})
  void anyCompressorMethodThatThrowsFailsAllRanks(String method) {
    for (Thrown thrown : Thrown.values()) {
      expectAllToFail(
          "cpu",
          thrown,
          world ->
              world.allReduceCompressed(
                  DeviceBuffer.wrap(new float[4]),
                  ReduceOp.SUM,
                  throwing(
                      Compressor.class, Compressor.none(), world.rank() == 0 ? method : "", thrown),
                  DeviceBuffer.wrap(new float[4])));
    }
  }

  @Test
  void aLoggerThatThrowsFailsNothing() {
    CountDownLatch warned = new CountDownLatch(1);
    Logger logger = Logger.getLogger("io.ccl");
    logger.setFilter(
        _ -> {
          warned.countDown();
          throw Thrown.CHECKED.raise();
        });
    try {
      Ccl.run(
          2,
          ThreadRanks.options().stallWarning(Duration.ofMillis(100)).build(),
          world -> {
            if (world.rank() == 1) {
              ThreadRanks.until(() -> warned.getCount() == 0);
            }
            assertEquals(3, world.allReduce(world.rank() + 1, ReduceOp.SUM));
          });
    } finally {
      logger.setFilter(null);
    }
  }

  @Test
  void awaitAllWaitsForTheRestAfterAnError() {
    ThreadRanks.run(
        2,
        world -> {
          try (Communicator other = world.duplicate()) {
            Request broken = other.async().allReduce(new float[4], op(world, Thrown.ERROR));
            ThreadRanks.until(broken::isDone);
            if (world.rank() == 1) {
              ThreadRanks.pause(200);
            }
            Request later = world.async().barrier();
            assertThrows(
                Throwable.class, () -> Request.awaitAll(broken, later, other.async().barrier()));
            assertTrue(later.isDone());
          }
        });
  }

  private static ReduceOp op(Communicator world, Thrown thrown) {
    return ReduceOp.ofFloatingPoint(
        "op",
        (x, y) -> {
          if (world.rank() == 0) {
            throw thrown.raise();
          }
          return x + y;
        });
  }

  /** Returns a proxy of the target, and of any codec that it makes, in which one method throws. */
  private static <T> T throwing(Class<T> type, T target, String method, Thrown thrown) {
    InvocationHandler handler =
        (_, called, arguments) -> {
          if (called.getName().equals(method)) {
            throw thrown.raise();
          }
          Object result = called.invoke(target, arguments);
          return result instanceof Compressor.Codec codec
              ? throwing(Compressor.Codec.class, codec, method, thrown)
              : result;
        };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** Rank 0 catches what was thrown and stays idle, so only the failed call can tell rank 1. */
  private static void expectAllToFail(String backend, Thrown thrown, Consumer<Communicator> call) {
    CountDownLatch peerFailed = new CountDownLatch(1);
    Ccl.run(
        2,
        ThreadRanks.options().backend(backend).timeout(Duration.ofSeconds(15)).build(),
        world -> {
          if (world.rank() == 0) {
            assertThrows(Throwable.class, () -> call.accept(world));
            ThreadRanks.until(() -> peerFailed.getCount() == 0);
            assertThrows(CclException.class, world::barrier);
            return;
          }
          try {
            PeerFailedException failure =
                assertThrows(
                    PeerFailedException.class,
                    () -> {
                      call.accept(world);
                      world.barrier();
                    });
            assertEquals(0, failure.rank());
            assertTrue(
                failure.getMessage().contains(thrown.expectedText())
                    // A proxy wraps what its interface does not declare.
                    || failure.getMessage().contains("UndeclaredThrowableException"),
                failure.getMessage());
          } finally {
            peerFailed.countDown();
          }
        });
  }
}
