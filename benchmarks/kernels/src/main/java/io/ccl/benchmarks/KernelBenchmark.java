package io.ccl.benchmarks;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankDevice;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** A host device's calls as an all-reduce makes them: into the caller's memory, from a mapping. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(value = 1, jvmArgsPrepend = "--add-modules=jdk.incubator.vector")
@Warmup(iterations = 4, time = 400, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls setUp.
public class KernelBenchmark {
  /** What the JVM has done before the measurement. */
  public enum History {
    FRESH,
    POLLUTED
  }

  @Param("float32")
  public String type;

  @Param({"8", "512", "32768", "2097152"})
  public int bytes;

  @Param({"NATIVE", "ARRAY"})
  public SegmentSource memory;

  @Param({"FRESH", "POLLUTED"})
  public History history;

  private RankDevice<?> device;
  private HostMemory target;
  private HostMemory source;
  private long count;

  /** Called by JMH. */
  public KernelBenchmark() {}

  /** Fills the target with random bits that are never NaN; adding zeros keeps them so. */
  @Setup
  public void setUp() throws IOException {
    HostDevices devices = new HostDevices();
    if (history == History.POLLUTED) {
      Pollution.spread(devices);
    }
    DataType<?> dataType =
        DataType.values().stream()
            .filter(candidate -> candidate.name().equals(type))
            .findFirst()
            .orElseThrow(() -> new IllegalArgumentException("types: " + DataType.values()));
    device = devices.device(dataType);
    count = bytes / dataType.byteSize();
    target = memory.allocate(dataType, bytes);
    source = SegmentSource.MAPPED.allocate(dataType, bytes);
    byte[] bits = new byte[bytes];
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < bytes; i++) {
      bits[i] = (byte) random.nextInt(0x20, 0x40);
    }
    target.segment().copyFrom(MemorySegment.ofArray(bits));
    source.segment().fill((byte) 0); // Written, so that each page is its own.
  }

  /** Adds the source to the target in place. */
  @Benchmark
  public void sum() {
    device.reduce(ReduceOp.SUM, target, 0, target, 0, source, 0, count);
  }

  /** Copies the source to the target. */
  @Benchmark
  public void copy() {
    device.copy(target, 0, source, 0, count);
  }
}
