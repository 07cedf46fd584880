package io.ccl.tests.api;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.Backend;
import io.ccl.spi.DeviceMemory;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Devices that behave as a GPU's may: the host cannot address their memory, they take no other, and
 * their work is put off until it is waited for.
 */
final class OpaqueBackend implements Backend {
  @Override
  public String name() {
    return "opaque";
  }

  @Override
  public RankBackend open(RankContext context) {
    HostDevices devices = new HostDevices();
    ThreadLocal<List<Runnable>> deferred = ThreadLocal.withInitial(ArrayList::new);
    return new RankBackend() {
      @Override
      public <T> RankDevice<T> device(DataType<T> type) {
        return new Device<>(devices.device(type), deferred);
      }

      @Override
      public void close() {}
    };
  }

  private record Hidden(DeviceMemory real) implements DeviceMemory {
    @Override
    public long byteSize() {
      return real.byteSize();
    }
  }

  private record Device<T>(RankDevice<T> host, ThreadLocal<List<Runnable>> deferred)
      implements RankDevice<T> {
    @Override
    public DataType<T> type() {
      return host.type();
    }

    @Override
    public boolean isHost() {
      return false;
    }

    @Override
    public DeviceMemory allocate(long count) {
      return new Hidden(host.allocate(count));
    }

    @Override
    public void free(DeviceMemory memory) {
      host.free(real(memory));
    }

    @Override
    public boolean accepts(DeviceMemory memory) {
      return memory instanceof Hidden;
    }

    @Override
    public void write(DeviceMemory target, long to, MemorySegment source, long from, long count) {
      MemorySegment copy = Numbers.segment(type(), count);
      MemorySegment.copy(source, from, copy, 0, copy.byteSize());
      deferred.get().add(() -> host.write(real(target), to, copy, 0, count));
    }

    @Override
    public void read(DeviceMemory source, long from, MemorySegment target, long to, long count) {
      synchronize();
      host.read(real(source), from, target, to, count);
    }

    @Override
    public void copy(DeviceMemory target, long to, DeviceMemory source, long from, long count) {
      deferred.get().add(() -> host.copy(real(target), to, real(source), from, count));
    }

    @Override
    public void reduce(
        ReduceOp op,
        DeviceMemory target,
        long to,
        DeviceMemory left,
        long leftAt,
        DeviceMemory right,
        long rightAt,
        long count) {
      deferred
          .get()
          .add(
              () ->
                  host.reduce(
                      op, real(target), to, real(left), leftAt, real(right), rightAt, count));
    }

    @Override
    public void finish(ReduceOp op, DeviceMemory memory, long at, long count, int ranks) {
      deferred.get().add(() -> host.finish(op, real(memory), at, count, ranks));
    }

    @Override
    public void fold(
        ReduceOp op,
        DeviceMemory target,
        long to,
        DeviceMemory source,
        long from,
        int operands,
        long count) {
      deferred
          .get()
          .add(() -> host.fold(op, real(target), to, real(source), from, operands, count));
    }

    @Override
    public void synchronize() {
      deferred.get().forEach(Runnable::run);
      deferred.get().clear();
    }

    private static DeviceMemory real(DeviceMemory memory) {
      return ((Hidden) memory).real();
    }
  }
}
