package io.ccl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.RpcException.Reason;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Remote procedure calls between the ranks of a communicator. Any thread may call, and any number
 * of calls may be in flight. Handlers run at once, each on a thread of its own, in no fixed order,
 * and may make calls themselves. The traffic is separate from the communicator's own.
 *
 * {@snippet :
 * try (Rpc rpc = Rpc.open(world, Map.of("echo", (caller, request) -> request))) {
 *   byte[] reply = rpc.call(0, "echo", new byte[] {1}, Duration.ofSeconds(1)).join();
 * }
 * }
 */
public final class Rpc implements AutoCloseable {
  /** The longest request or reply, in bytes. */
  public static final int MAX_BYTES = 64 << 20;

  /** The most handlers that a rank runs at once. */
  public static final int MAX_HANDLERS = 256;

  private static final int MAX_NAME_BYTES = 127;
  private static final int MAX_ERROR_CHARS = 2000;

  // A tag holds the call's number, and in its low bits what the message is: a request, a reply, or
  // an error's text, for which the kind is ERROR plus the ordinal of its reason.
  private static final int KIND_BITS = 3;
  private static final int REQUEST = 0;
  private static final int REPLY = 1;
  private static final int ERROR = 2;

  /** A named procedure. */
  @FunctionalInterface
  public interface Handler {
    /** Returns the reply to a rank's request. What it throws goes to that rank, as text. */
    byte[] handle(int caller, byte[] request) throws Exception;
  }

  private final Communicator ranks;
  private final Map<String, Handler> handlers;
  private final ExecutorService threads;
  private final Semaphore freeHandlers = new Semaphore(MAX_HANDLERS);
  private final Map<Long, CompletableFuture<byte[]>> unanswered = new ConcurrentHashMap<>();
  private final AtomicLong calls = new AtomicLong();
  private final AtomicBoolean closed = new AtomicBoolean();

  private Rpc(Communicator ranks, Map<String, Handler> handlers) {
    this.ranks = ranks;
    this.handlers = handlers;
    String name = ranks.threadName("ccl-rpc-" + ranks.rank());
    this.threads = Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name(name).factory());
  }

  /**
   * Starts to serve these handlers, by name. All ranks call it, each with its own handlers or none.
   * After a {@code reconfigure}, close it and open another.
   *
   * @throws IllegalArgumentException if a name has more than 127 bytes in UTF-8
   */
  public static Rpc open(Communicator communicator, Map<String, Handler> handlers) {
    Map<String, Handler> named = Map.copyOf(handlers);
    named.keySet().forEach(Rpc::encode);
    Rpc rpc = new Rpc(communicator.duplicateFor("Rpc.open"), named);
    rpc.ranks.setTimeout(communicator.timeout());
    rpc.ranks.messages().allowConcurrentCalls();
    rpc.threads.execute(rpc::listen);
    return rpc;
  }

  /**
   * Calls a rank's handler, without waiting. The request is copied, and the rank may be this one.
   *
   * @return a future that fails with an {@link RpcException} if this call does, or with a {@link
   *     CclException} if a rank is lost. Its dependants may block. Cancelling it stops nothing
   * @throws IllegalArgumentException if the rank, the name, the length or the deadline is invalid
   * @throws IllegalStateException if this is closed
   */
  public CompletableFuture<byte[]> call(int rank, String name, byte[] request, Duration deadline) {
    byte[] encoded = encode(name);
    if (request.length > MAX_BYTES) {
      throw new IllegalArgumentException(tooLong("the request", request.length));
    }
    if (!deadline.isPositive()) {
      throw new IllegalArgumentException("the deadline is " + deadline + ", but must be positive");
    }
    ByteBuffer message = ByteBuffer.allocate(1 + encoded.length + request.length);
    message.put((byte) encoded.length).put(encoded).put(request);
    long number = calls.incrementAndGet();
    CompletableFuture<byte[]> reply = new CompletableFuture<>();
    unanswered.put(number, reply);
    try {
      send(rank, number, REQUEST, message.array());
    } catch (RuntimeException e) {
      unanswered.remove(number);
      if (e instanceof CclException) {
        return CompletableFuture.failedFuture(e);
      }
      throw e;
    }
    CompletableFuture<byte[]> result = new CompletableFuture<>();
    var _ =
        reply
            .orTimeout(TimeUnit.NANOSECONDS.convert(deadline), TimeUnit.NANOSECONDS)
            .whenCompleteAsync(
                (bytes, failure) -> {
                  unanswered.remove(number);
                  if (failure == null) {
                    result.complete(bytes);
                  } else if (failure instanceof TimeoutException) {
                    result.completeExceptionally(
                        new RpcException(
                            Reason.DEADLINE_EXCEEDED,
                            "rank %d did not answer \"%s\" within %d ms"
                                .formatted(rank, name, deadline.toMillis())));
                  } else {
                    result.completeExceptionally(failure);
                  }
                },
                this::execute);
    return result;
  }

  /**
   * Waits until this rank's calls have ended and every rank has called {@code close}, serving their
   * calls meanwhile, and then stops. A second call does nothing.
   *
   * @throws CclTimeoutException if a rank does not call it within the timeout that the communicator
   *     had at {@link #open}
   */
  @Override
  public void close() {
    if (closed.getAndSet(true)) {
      return;
    }
    try (ranks) {
      List.copyOf(unanswered.values())
          .forEach(reply -> reply.exceptionally(_ -> new byte[0]).join());
      ranks.barrier();
    } catch (CclTimeoutException late) {
      throw late;
    } catch (CclException reportedOrHarmless) {
      // Calls have got any failure that concerned them. A late reply may find its caller closed.
    } finally {
      threads.shutdown();
    }
  }

  private void listen() {
    MessageSelector any = MessageSelector.anyTag(Communicator.ANY_SOURCE).withoutDeadline();
    try {
      while (true) {
        ClaimedMessage message = ranks.messages().claim(any);
        boolean isRequest = kind(message) == REQUEST;
        if (isRequest && !freeHandlers.tryAcquire()) {
          var _ =
              ranks
                  .messages()
                  .async()
                  .receiveTruncating(DeviceBuffer.wrap(new byte[0]), message.selector());
          refuse(
              message,
              Reason.OVERLOADED,
              "is running " + MAX_HANDLERS + " handlers, which is the limit");
        } else {
          execute(() -> take(message, isRequest));
        }
      }
    } catch (RuntimeException | Error e) {
      if (!(e instanceof CclException || e instanceof IllegalStateException)) {
        ranks.abort("its RPC listener threw " + e);
      }
      unanswered.values().forEach(reply -> reply.completeExceptionally(e));
    }
  }

  private void take(ClaimedMessage message, boolean isRequest) {
    try {
      byte[] bytes = new byte[(int) Math.min(message.count(), MAX_BYTES + 1 + MAX_NAME_BYTES)];
      ranks.messages().receive(DeviceBuffer.wrap(bytes), message.selector());
      if (isRequest) {
        serve(message, bytes);
      } else {
        complete(message, bytes);
      }
    } catch (CclException | IllegalStateException failedOrClosed) {
      // The listener ends for the same reason, and fails the calls.
    } finally {
      freeHandlers.release(isRequest ? 1 : 0);
    }
  }

  private void serve(Received message, byte[] bytes) {
    String name = new String(bytes, 1, bytes[0], UTF_8);
    Handler handler = handlers.get(name);
    if (handler == null) {
      refuse(
          message,
          Reason.UNKNOWN_NAME,
          "has no handler \"" + name + "\", only " + handlers.keySet().stream().sorted().toList());
      return;
    }
    byte[] reply;
    try {
      reply =
          handler
              .handle(message.source(), Arrays.copyOfRange(bytes, 1 + bytes[0], bytes.length))
              .clone();
      if (reply.length > MAX_BYTES) {
        throw new IllegalArgumentException(tooLong("the reply", reply.length));
      }
    } catch (Throwable e) {
      refuse(message, Reason.HANDLER_FAILED, "failed in \"" + name + "\": " + e);
      return;
    }
    send(message.source(), message.tag() >>> KIND_BITS, REPLY, reply);
  }

  private void complete(Received message, byte[] bytes) {
    CompletableFuture<byte[]> reply = unanswered.get(message.tag() >>> KIND_BITS);
    if (reply != null && kind(message) == REPLY) {
      reply.complete(bytes);
    } else if (reply != null) {
      String text = new String(bytes, UTF_8).replaceAll("\\p{Cntrl}", "?");
      reply.completeExceptionally(
          new RpcException(
              Reason.values()[kind(message) - ERROR], "rank " + message.source() + " " + text));
    }
  }

  private void refuse(Received request, Reason reason, String text) {
    byte[] bytes = text.substring(0, Math.min(text.length(), MAX_ERROR_CHARS)).getBytes(UTF_8);
    send(request.source(), request.tag() >>> KIND_BITS, ERROR + reason.ordinal(), bytes);
  }

  /** Nobody awaits the send: if it fails, so does the communicator, which the listener sees. */
  private void send(int rank, long number, int kind, byte[] bytes) {
    var _ = ranks.async().send(DeviceBuffer.wrap(bytes), rank, number << KIND_BITS | kind);
  }

  /** A call that ends as this closes still completes its future. */
  private void execute(Runnable task) {
    try {
      threads.execute(task);
    } catch (RejectedExecutionException shutDown) {
      task.run();
    }
  }

  private static int kind(Received message) {
    return (int) message.tag() & ((1 << KIND_BITS) - 1);
  }

  private static byte[] encode(String name) {
    byte[] bytes = name.getBytes(UTF_8);
    if (bytes.length > MAX_NAME_BYTES) {
      throw new IllegalArgumentException(
          "a handler's name has at most "
              + MAX_NAME_BYTES
              + " bytes in UTF-8, not "
              + bytes.length);
    }
    return bytes;
  }

  private static String tooLong(String what, int length) {
    return what
        + " has "
        + length
        + " bytes, but the limit is "
        + MAX_BYTES
        + ": send it as a message";
  }
}
