package mpjdev;

import org.jspecify.annotations.Nullable;

/**
 * The superclass of {@link mpi.MPIException} in MPJ Express, whose programs import this package.
 */
public class MPJDevException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Makes an exception. */
  protected MPJDevException(@Nullable String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
