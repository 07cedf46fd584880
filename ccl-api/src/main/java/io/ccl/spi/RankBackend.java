package io.ccl.spi;

import io.ccl.DataType;
import java.util.Optional;

/**
 * A backend opened for one rank. It serves all of that rank's communicators, which may run on
 * different threads, so its methods are thread-safe.
 */
public interface RankBackend extends AutoCloseable {
  /**
   * Returns the device for a type that this backend {@link #supports}. All of a backend's devices
   * share one memory space.
   */
  <T> RankDevice<T> device(DataType<T> type);

  /**
   * Returns whether there is a device for a type; the runtime refuses buffers of any other. Every
   * backend has those of {@link DataType#INT8} to {@link DataType#FLOAT64}, which are all that the
   * default accepts. The answer is the same on all ranks. Return true only for types that you know,
   * since later releases may add more, unless the devices are ccl's own {@code HostDevices}.
   */
  default boolean supports(DataType<?> type) {
    return type.code() <= DataType.FLOAT64.code();
  }

  /**
   * Opens the transport of one communicator. Every rank of the group calls this together. The
   * default suits a backend that provides only devices.
   */
  default RankTransport connect(Group group) {
    return group.openDefaultTransport();
  }

  /**
   * Opens the backend's own collectives for one communicator, if it has any. Every rank of the
   * group calls this together, after {@link #connect}, and all must give the same answer.
   */
  default Optional<NativeCollectives> nativeCollectives(Group group) {
    return Optional.empty();
  }

  /** Returns a backend-specific interface for {@link io.ccl.Communicator#extension}. */
  default <E> Optional<E> extension(Class<E> type) {
    return Optional.empty();
  }

  /**
   * Releases threads, files and anything else that is held. The runtime has closed the transports
   * and freed the memory by then. A second call does nothing.
   */
  @Override
  void close();
}
