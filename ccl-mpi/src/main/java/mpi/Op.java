package mpi;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A reduction operator: one of {@link MPI}'s, or a program's own function. */
public final class Op implements Freeable {
  private static final int MOST_CACHED = 32;

  private final @Nullable Predefined predefined;
  private final @Nullable UserFunction function;
  private final boolean commute;
  private volatile boolean freed;

  /** ccl caches a call's plan by its operator, so each datatype keeps the one that it was given. */
  private final Map<Datatype, Reduction> reductions = new HashMap<>();

  private @Nullable Reduction latest;

  Op(Predefined predefined) {
    this.predefined = predefined;
    function = null;
    commute = true;
  }

  /**
   * Makes an operator from an associative function.
   *
   * @param commute whether operands may be swapped; if not, they are combined in rank order
   */
  public Op(UserFunction function, boolean commute) {
    predefined = null;
    this.function = Objects.requireNonNull(function, "function");
    this.commute = commute;
  }

  /** mpiJava's form of {@link #Op(UserFunction, boolean)}. */
  public Op(User_function function, boolean commute) throws MPIException {
    this(function.adapted(), commute);
  }

  /** Returns whether operands may be swapped. */
  public boolean isCommutative() {
    return commute;
  }

  /** Makes a program's own operator null. Pending calls are unaffected. */
  @Override
  public void free() throws MPIException {
    if (predefined != null) {
      throw new MPIException(MPI.ERR_OP, "MPI." + predefined + " cannot be freed");
    }
    freed = true;
  }

  /** Returns whether it was freed. */
  public boolean isNull() {
    return freed;
  }

  @SuppressWarnings("ReferenceEquality")
  Reduction on(Datatype type) {
    if (freed) {
      throw new MPIException(MPI.ERR_OP, "the operator was freed");
    }
    Reduction reduction = latest;
    if (reduction == null || reduction.datatype != type) {
      reduction = find(type);
      latest = reduction;
    }
    return reduction;
  }

  private synchronized Reduction find(Datatype type) {
    Reduction reduction = reductions.get(type);
    if (reduction == null) {
      if (reductions.size() == MOST_CACHED) {
        reductions.clear();
      }
      reduction =
          predefined != null
              ? new Reduction(predefined, type)
              : new Reduction(Objects.requireNonNull(function), commute, type);
      reductions.put(type, reduction);
    }
    return reduction;
  }
}
