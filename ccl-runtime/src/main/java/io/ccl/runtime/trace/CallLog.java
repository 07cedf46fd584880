package io.ccl.runtime.trace;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gives each collective call of a communicator its number and stamp, and keeps the latest calls.
 * One thread writes at a time, without allocating; any thread reads.
 */
public final class CallLog {
  /** One more than the number of calls kept. */
  public static final int CAPACITY = 1024;

  private static final VarHandle LONGS = MethodHandles.arrayElementVarHandle(long[].class);
  // An entry is four longs. Its number is 0 while it is being replaced.
  private static final int NUMBER = 0;
  private static final int STAMP = 1;
  private static final int START = 2;
  private static final int END = 3;
  private static final int WIDTH = 4;
  private static final int LATEST = CAPACITY * WIDTH;
  private static final int LATEST_ENDED = LATEST + 1;
  private static final int LAST_READING = LATEST + 2;
  private static final long UNTIMED = Long.MIN_VALUE;
  private static final long RAPID_NANOS = 1_000;
  private static final long RAPID_RUN = 256;
  private static final long SAMPLE_PERIOD = 8;

  private final long[] entries = new long[LAST_READING + 1];
  private final @Nullable CallSignature[] signatures = new CallSignature[CAPACITY];
  private long number;
  private long stamp;
  private long lastTimed;
  private long nextToTime;
  private long rapidCalls;

  /** The last call that {@link JfrEvents} has recorded, under its lock. */
  long recordedByJfr;

  /** The seed is equal on the ranks of a communicator, and differs between communicators. */
  public CallLog(long seed) {
    this.stamp = seed;
  }

  /** Starts the next call, and returns its stamp. */
  @SuppressWarnings("ReferenceEquality")
  public long begin(CallSignature signature, long fingerprint) {
    stamp = Stamps.mix(stamp, fingerprint);
    int slot = slot(++number);
    int at = slot * WIDTH;
    entries[at + NUMBER] = 0;
    VarHandle.storeStoreFence();
    if (signatures[slot] != signature) {
      signatures[slot] = signature;
    }
    entries[at + STAMP] = stamp;
    entries[at + START] = UNTIMED;
    entries[at + END] = UNTIMED;
    LONGS.setRelease(entries, at + NUMBER, number);
    LONGS.setRelease(entries, LATEST, number);
    return stamp;
  }

  /**
   * Records the call's start time, once. Reading the clock costs a fifth of a small call, so the
   * executor calls this while its first message is in flight. In a long run of calls that each take
   * under a microsecond, only every eighth reads the clock, and the others get the next reading.
   */
  public void timeStart() {
    if (number >= nextToTime) {
      readClock();
    }
  }

  /** As {@link #timeStart}, but never skips the clock. It is for a call that has to wait. */
  public void timeStartExactly() {
    if (number > lastTimed) {
      readClock();
    }
  }

  private void readClock() {
    long now = System.nanoTime();
    long calls = number - lastTimed;
    rapidCalls = now - entries[LAST_READING] < calls * RAPID_NANOS ? rapidCalls + calls : 0;
    while (lastTimed < number) {
      entries[slot(++lastTimed) * WIDTH + START] = now;
    }
    entries[LAST_READING] = now;
    nextToTime = number + (rapidCalls > RAPID_RUN ? SAMPLE_PERIOD : 1);
  }

  /** Ends the call, timing its end only if it {@code tookLong}. */
  public void end(boolean tookLong) {
    if (tookLong) {
      timeStartExactly();
      entries[slot(number) * WIDTH + END] = System.nanoTime();
    } else {
      timeStart();
    }
    LONGS.setRelease(entries, LATEST_ENDED, number);
  }

  /** Returns the number of calls begun. */
  public long latest() {
    return (long) LONGS.getAcquire(entries, LATEST);
  }

  /** Returns a call, unless it has not begun or is no longer kept. */
  public Optional<CallRecord> find(long wanted) {
    int slot = slot(wanted);
    int at = slot * WIDTH;
    boolean ended = wanted <= (long) LONGS.getAcquire(entries, LATEST_ENDED);
    if (wanted < 1 || (long) LONGS.getAcquire(entries, at + NUMBER) != wanted) {
      return Optional.empty();
    }
    CallSignature signature = signatures[slot];
    long itsStamp = entries[at + STAMP];
    long start = entries[at + START];
    long end = entries[at + END];
    VarHandle.loadLoadFence();
    if ((long) LONGS.getAcquire(entries, at + NUMBER) != wanted) {
      return Optional.empty();
    }
    if (start == UNTIMED) {
      start = ended ? entries[LAST_READING] : System.nanoTime();
    }
    return Optional.of(
        new CallRecord(
            wanted,
            Objects.requireNonNull(signature),
            itsStamp,
            start,
            end == UNTIMED ? start : end,
            ended));
  }

  /** Returns the calls from a number on that are kept, oldest first. */
  public List<CallRecord> since(long first) {
    List<CallRecord> calls = new ArrayList<>();
    long last = latest();
    for (long each = Math.max(first, last - CAPACITY + 2); each <= last; each++) {
      find(each).ifPresent(calls::add);
    }
    return calls;
  }

  private static int slot(long number) {
    return (int) number & (CAPACITY - 1);
  }
}
