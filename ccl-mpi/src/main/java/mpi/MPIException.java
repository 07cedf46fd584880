package mpi;

import io.ccl.MismatchException;
import io.ccl.PeerFailedException;
import mpjdev.MPJDevException;
import org.jspecify.annotations.Nullable;

/**
 * The failure of an MPI call. It is unchecked, as in MPJ Express. If its cause is an {@link
 * io.ccl.CclException}, the communicator has failed for good, and the message is ccl's report: the
 * class is then {@link MPI#ERR_NOT_SAME} if ranks disagreed, {@link MPI#ERR_PROC_ABORTED} if a peer
 * failed or left, and otherwise {@link MPI#ERR_OTHER}.
 */
public final class MPIException extends MPJDevException {
  private static final long serialVersionUID = 1;

  /** One of the {@code ERR_} constants of {@link MPI}. */
  private final int errorClass;

  /** Makes an exception of class {@link MPI#ERR_OTHER}, with no message. */
  public MPIException() {
    this(MPI.ERR_OTHER, null, null);
  }

  /** Makes an exception of class {@link MPI#ERR_OTHER}. */
  public MPIException(String message) {
    this(MPI.ERR_OTHER, message, null);
  }

  /** Makes an exception of class {@link MPI#ERR_OTHER}, with a cause. */
  public MPIException(Throwable cause) {
    this(MPI.ERR_OTHER, String.valueOf(cause), cause);
  }

  MPIException(int errorClass, String message) {
    this(errorClass, message, null);
  }

  MPIException(int errorClass, @Nullable String message, @Nullable Throwable cause) {
    super(message, cause);
    this.errorClass = errorClass;
  }

  static MPIException from(RuntimeException failure) {
    if (failure instanceof MPIException error) {
      return error;
    }
    int errorClass = MPI.ERR_OTHER;
    if (failure instanceof MismatchException) {
      errorClass = MPI.ERR_NOT_SAME;
    } else if (failure instanceof PeerFailedException) {
      errorClass = MPI.ERR_PROC_ABORTED;
    } else if (failure instanceof IllegalArgumentException
        || failure instanceof NullPointerException) {
      errorClass = MPI.ERR_ARG;
    }
    return new MPIException(errorClass, failure.getMessage(), failure);
  }

  /** Returns the same as {@link #getErrorClass}. */
  public int getErrorCode() {
    return errorClass;
  }

  /** Returns one of the {@code ERR_} constants of {@link MPI}. */
  public int getErrorClass() {
    return errorClass;
  }
}
