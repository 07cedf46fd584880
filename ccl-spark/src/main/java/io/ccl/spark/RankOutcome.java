package io.ccl.spark;

import io.ccl.CclException;
import io.ccl.PeerFailedException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/**
 * A rank's result or exception, sent to the driver. A job may serialise results with Kryo, which
 * handles neither records nor exceptions. So this is a class, and holds exceptions as bytes.
 */
final class RankOutcome<R extends @Nullable Object> implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MAX_CAUSES = 100;
  private static final ClassTag<Object> ANY = ClassTag.Object();

  @SuppressWarnings("serial") // The job's serialiser may not need Serializable.
  private final @Nullable R value;

  private final byte @Nullable [] exception;
  private final byte @Nullable [] fallback;
  private final boolean failed;
  private final boolean blamesPeer;

  private RankOutcome(@Nullable R value, @Nullable Throwable failure) {
    this.value = value;
    this.exception = failure == null ? null : tryToSerialise(failure);
    this.fallback = failure == null ? null : tryToSerialise(fallback(failure));
    this.failed = failure != null;
    this.blamesPeer = failure != null && blamesPeer(failure);
  }

  static <R extends @Nullable Object> RankOutcome<R> success(R value) {
    return new RankOutcome<R>(value, null);
  }

  static <R extends @Nullable Object> RankOutcome<R> failure(Throwable failure) {
    return new RankOutcome<R>(null, failure);
  }

  /** Returns whether the failure only follows from another rank's. */
  static boolean blamesPeer(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSES)
        .anyMatch(PeerFailedException.class::isInstance);
  }

  /** Returns an exception's {@code toString()}, or its class name if that throws. */
  static String describe(Throwable failure) {
    try {
      return failure.toString();
    } catch (Throwable unprintable) {
      return failure.getClass().getName();
    }
  }

  boolean blamesPeer() {
    return blamesPeer;
  }

  boolean failed() {
    return failed;
  }

  @SuppressWarnings("NullAway") // After a success, it is null only if R allows that.
  R value() {
    return value;
  }

  /**
   * Returns the exception or, if it could not be transferred, one with its text and stack trace.
   */
  Throwable exception() {
    try {
      return deserialise(exception == null ? fallback : exception);
    } catch (Throwable unknownOnTheDriver) {
      return deserialise(fallback);
    }
  }

  private static Throwable fallback(Throwable failure) {
    CclException fallback = new CclException(describe(failure));
    fallback.setStackTrace(failure.getStackTrace());
    return fallback;
  }

  private static byte @Nullable [] tryToSerialise(Throwable failure) {
    try {
      ByteBuffer buffer = serialiser().serialize(failure, ANY);
      byte[] bytes = new byte[buffer.remaining()];
      buffer.get(bytes);
      return bytes;
    } catch (Throwable notSerialisable) {
      return null;
    }
  }

  private static Throwable deserialise(byte @Nullable [] bytes) {
    return (Throwable)
        serialiser().deserialize(ByteBuffer.wrap(Objects.requireNonNull(bytes)), ANY);
  }

  private static SerializerInstance serialiser() {
    return new JavaSerializer(new SparkConf(false)).newInstance();
  }
}
