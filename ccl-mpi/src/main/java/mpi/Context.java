package mpi;

import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.Messaging;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The ccl communicator behind a {@link Comm}, with its error handler. */
final class Context {
  final Communicator ccl;
  final Messaging messages;
  final int rank;
  final int size;
  final int[] worldRanks;

  /** Null until the program sets one. */
  volatile @Nullable Errhandler errhandler;

  /** The {@link Comm}, and each unfinished call: MPI lets those outlive {@link Comm#free}. */
  private final AtomicInteger users = new AtomicInteger(1);

  Context(Communicator ccl, int[] worldRanks) {
    this.ccl = ccl;
    this.messages = ccl.messages();
    this.rank = ccl.rank();
    this.size = ccl.size();
    this.worldRanks = worldRanks;
  }

  /** Applies the error handler to a call's failure, and returns the exception to throw. */
  MPIException raise(RuntimeException failure) {
    if (Job.isFinalized()) {
      return Job.finalizedError();
    }
    MPIException error = MPIException.from(failure);
    Errhandler handler = errhandler;
    if (handler != null) {
      handler.handle(this, error);
    }
    return error;
  }

  /** Returns the result of a call, or raises its failure. */
  <T extends @Nullable Object> T guard(Supplier<T> call) {
    try {
      return call.get();
    } catch (RuntimeException e) {
      throw raise(e);
    }
  }

  /** Returns a context of the same ranks. All ranks call it. */
  Context duplicate() {
    try {
      return child(ccl.duplicate(), worldRanks);
    } catch (RuntimeException e) {
      throw raise(e);
    }
  }

  /** Returns this rank's part of a split, or null if its colour is undefined. All ranks call it. */
  @Nullable Context split(int color, int key) {
    try {
      if (color != MPI.UNDEFINED) {
        Checks.notNegative(color, "the colour", MPI.ERR_ARG);
      }
      Communicator part =
          ccl.splitOrStayOut(color == MPI.UNDEFINED ? Communicator.NO_COLOR : color, key)
              .orElse(null);
      if (part == null) {
        return null;
      }
      int[] members = new int[part.size()];
      part.allGather(DeviceBuffer.wrap(new int[] {worldRanks[rank]}), DeviceBuffer.wrap(members));
      return child(part, members);
    } catch (RuntimeException e) {
      throw raise(e);
    }
  }

  /** Returns a context of some ranks, given by their numbers here. Only they call it. */
  Context subgroup(int[] ranks) {
    try {
      List<Integer> listed = new ArrayList<>();
      int[] members = new int[ranks.length];
      for (int i = 0; i < ranks.length; i++) {
        listed.add(ranks[i]);
        members[i] = worldRanks[ranks[i]];
      }
      return child(ccl.subgroup(listed), members);
    } catch (RuntimeException e) {
      throw raise(e);
    }
  }

  private Context child(Communicator communicator, int[] members) {
    Context child = Job.open(communicator, members);
    child.errhandler = errhandler;
    return child;
  }

  void retain() {
    users.incrementAndGet();
  }

  void release() {
    if (users.decrementAndGet() == 0) {
      close();
    }
  }

  void close() {
    Job.forget(this);
    try {
      ccl.close();
    } catch (RuntimeException e) {
      throw MPIException.from(e);
    }
  }
}
