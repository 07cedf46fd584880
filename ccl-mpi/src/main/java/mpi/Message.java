package mpi;

import io.ccl.ClaimedMessage;
import io.ccl.MessageSelector;
import java.nio.Buffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A message that a probe has claimed, so that no other receive or thread can take it. */
public final class Message {
  /** A null selector stands for a message from {@code PROC_NULL}. */
  private record Claim(Context context, @Nullable MessageSelector selector) {}

  private @Nullable Claim claim;

  /** Makes a null message, for a probe to fill. */
  public Message() {}

  /** Returns whether it holds no message: before a probe, and after the receive. */
  public boolean isNull() {
    return claim == null;
  }

  /** Returns whether the probe's source was {@link MPI#PROC_NULL}. */
  public boolean isNoProc() {
    return claim != null && claim.selector == null;
  }

  /** As {@link Comm#probe}, and claims the message. */
  public Status mProbe(int source, int tag, Comm comm) throws MPIException {
    return Objects.requireNonNull(probe(comm.context(), source, tag, true));
  }

  /** As {@link #mProbe}, but returns null at once if there is no such message. */
  public @Nullable Status imProbe(int source, int tag, Comm comm) throws MPIException {
    return probe(comm.context(), source, tag, false);
  }

  /** Receives the claimed message. */
  public Status mRecv(@Nullable Object buf, int count, Datatype type) throws MPIException {
    return startReceive(buf, count, type).await();
  }

  /** Starts {@link #mRecv}. */
  public Request imRecv(@Nullable Buffer buf, int count, Datatype type) throws MPIException {
    return new Request(startReceive(buf, count, type));
  }

  private @Nullable Status probe(Context context, int source, int tag, boolean wait) {
    MessageSelector selector = Receives.selector(context, source, tag, true);
    ClaimedMessage found = null;
    if (selector != null) {
      try {
        found =
            wait
                ? context.messages.claim(selector)
                : context.messages.tryClaim(selector).orElse(null);
      } catch (RuntimeException e) {
        throw context.raise(e);
      }
      if (found == null) {
        return null;
      }
    }
    context.retain();
    claim = new Claim(context, found == null ? null : found.selector());
    return found == null ? Status.fromNoProcess() : Tags.status(found);
  }

  private Operation startReceive(@Nullable Object buf, int count, Datatype type) {
    Claim held = claim;
    if (held == null) {
      throw new MPIException(MPI.ERR_REQUEST, "the message is null: call mProbe first");
    }
    Job.noteThread();
    Region room = new TypedBuffer(held.context, buf, 0, type).items(count);
    Operation receive = Receives.start(held.context, room, held.selector);
    claim = null;
    held.context.release();
    return receive;
  }
}
