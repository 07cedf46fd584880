package io.ccl.backend.aeron;

import io.aeron.ErrorCode;
import io.aeron.exceptions.RegistrationException;
import io.aeron.exceptions.StorageSpaceException;
import io.ccl.CclException;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reports failures to open a stream to a rank's transports: to the stream's own transport if that
 * is known, and otherwise to all open transports. Thread-safe.
 */
final class StreamErrors {
  private static final Pattern SESSION = Pattern.compile("session-id=(-?\\d{1,10})");

  /** The failure state of one transport. */
  final class Watch {
    private final GroupIds ids;
    private final int ranks;
    private final ShortageTimer setups = new ShortageTimer(settings.shortage());
    private volatile @Nullable Throwable fault;

    private Watch(GroupIds ids, int ranks) {
      this.ids = ids;
      this.ranks = ranks;
    }

    /** Returns the timer of how long its incoming UDP streams have been postponed. */
    ShortageTimer setups() {
      return setups;
    }

    void fail(Throwable cause) {
      if (fault == null) {
        fault = cause;
      }
    }

    /** Throws the first failure, if there has been one. */
    void check() {
      Throwable cause = fault;
      if (cause != null) {
        throw cannotOpenStream(cause);
      }
    }

    void close() {
      remove(this);
    }
  }

  private final AeronSettings settings;
  private volatile Watch[] watches = {};

  StreamErrors(AeronSettings settings) {
    this.settings = settings;
  }

  synchronized Watch watch(GroupIds ids, int ranks) {
    Watch[] more = Arrays.copyOf(watches, watches.length + 1);
    Watch watch = new Watch(ids, ranks);
    more[watches.length] = watch;
    watches = more;
    return watch;
  }

  /** Returns the watch of the transport that a session id belongs to, or null. */
  @Nullable Watch of(int session) {
    for (Watch watch : watches) {
      if (watch.ids.hasSession(session, watch.ranks)) {
        return watch;
      }
    }
    return null;
  }

  /** Reports a client's failure to map a log. The report's message names the stream's channel. */
  void failStream(Throwable report, Throwable cause) {
    Matcher session = SESSION.matcher(String.valueOf(report.getMessage()));
    if (!session.find()) {
      failAll(cause);
      return;
    }
    Watch watch = of((int) Long.parseLong(session.group(1)));
    if (watch != null) {
      watch.fail(cause);
    }
  }

  /** Fails the transports that are open now. It allocates nothing. */
  void failAll(Throwable cause) {
    for (Watch watch : watches) {
      watch.fail(cause);
    }
  }

  /** Returns the exception to show the user for a fault or a refused publication. */
  CclException cannotOpenStream(Throwable cause) {
    return new CclException("Aeron cannot open a stream: " + explain(cause), cause);
  }

  private String explain(Throwable cause) {
    if (ResourceCheck.isOutOfDescriptors(cause)) {
      return "the process at one end is out of file descriptors ("
          + cause.getMessage()
          + "); "
          + ResourceCheck.RAISE_LIMIT;
    }
    if (cause instanceof OutOfMemoryError) {
      return cause + "; free some heap, or raise -Xmx";
    }
    if (!isOutOfSpace(cause)) {
      return cause.toString();
    }
    return cause.getMessage()
        + "; if "
        + settings.externalDriver().orElse(settings.shmDirectory())
        + " is full, enlarge it, set CCL_SHM_DIR, or lower CCL_AERON_TERM_LENGTH";
  }

  // The JVM throws InternalError on access to a mapped page that the file system has no room for.
  private static boolean isOutOfSpace(Throwable cause) {
    return cause instanceof InternalError
        || cause instanceof StorageSpaceException
        || StorageSpaceException.isStorageSpaceError(cause)
        || (cause instanceof RegistrationException refusal
            && refusal.errorCode() == ErrorCode.STORAGE_SPACE);
  }

  private synchronized void remove(Watch gone) {
    watches = Arrays.stream(watches).filter(watch -> !watch.equals(gone)).toArray(Watch[]::new);
  }
}
