package mpi;

import java.nio.ByteBuffer;

/** mpiJava's form of {@link UserFunction}. */
public abstract class User_function {
  /** Makes a function. */
  public User_function() {}

  /**
   * Sets {@code count} items of {@code inoutvec} to {@code invec} op {@code inoutvec}. Both are
   * arrays of the datatype's elements.
   */
  public abstract void Call(
      Object invec, int inoffset, Object inoutvec, int inoutoffset, int count, Datatype datatype)
      throws MPIException;

  final UserFunction adapted() {
    return new UserFunction() {
      @Override
      public void call(Object inVec, Object inOutVec, int count, Datatype datatype) {
        Call(inVec, 0, inOutVec, 0, count, datatype);
      }

      @Override
      public void call(ByteBuffer in, ByteBuffer inOut, int count, Datatype datatype) {
        callOnArrays(in, inOut, count, datatype, datatype.element());
      }
    };
  }
}
