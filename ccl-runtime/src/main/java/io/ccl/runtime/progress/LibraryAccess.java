package io.ccl.runtime.progress;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One communicator's turn at a backend's own library. A message starts there in the background, so
 * the program cannot order it against the calls of its other communicators, and two kernels that
 * wait for peers could deadlock. So a message takes the library only while none of the rank's
 * communicators has a collective, and collectives then wait until it has ended.
 *
 * <p>Each side announces itself before it looks at the other, so they cannot both go ahead.
 */
public final class LibraryAccess {
  /** What the communicators of one rank share. */
  public static final class Shared {
    private final List<LibraryAccess> users = new CopyOnWriteArrayList<>();
    private final AtomicReference<@Nullable LibraryAccess> holder = new AtomicReference<>();
  }

  private final Shared shared;
  private final BooleanSupplier hasQueued;
  private volatile boolean inCollective;

  /** {@code hasQueued} says whether a non-blocking collective is unfinished, on any thread. */
  public LibraryAccess(Shared shared, BooleanSupplier hasQueued) {
    this.shared = shared;
    this.hasQueued = hasQueued;
    shared.users.add(this);
  }

  /** Announces the start or the end of a collective. It must then wait while {@link #isHeld}. */
  public void setInCollective(boolean value) {
    inCollective = value;
  }

  /** Returns whether a message of any communicator has the library. */
  public boolean isHeld() {
    return shared.holder.get() != null;
  }

  /** Takes the library for this communicator's messages, unless something else needs it. */
  public boolean tryHold() {
    if (!shared.holder.compareAndSet(null, this)) {
      return false;
    }
    for (LibraryAccess user : shared.users) {
      if (user.inCollective || user.hasQueued.getAsBoolean()) {
        release();
        return false;
      }
    }
    return true;
  }

  /** Gives the library up, if this communicator has it. */
  public void release() {
    shared.holder.compareAndSet(this, null);
  }

  /** Is told that the communicator's library is closed. */
  public void close() {
    inCollective = false;
    release();
    shared.users.remove(this);
  }
}
