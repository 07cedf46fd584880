package io.ccl.testkit.device;

import io.ccl.DataType;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankDevice;
import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.ElementBits;
import io.ccl.testkit.data.GuardedBuffer;
import io.ccl.testkit.data.Oracle;
import io.ccl.testkit.data.Storage;
import io.ccl.testkit.harness.Allocations;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;

/** Makes calls of a device with one launch's arguments, and checks what each writes. */
final class DeviceProbe implements AutoCloseable {
  private final KernelArguments launch;
  private final DataType<?> type;
  private final RankDevice<?> device;
  private final Allocations allocations;
  private final List<GuardedBuffer<?>> sources = new ArrayList<>();
  private Storage storage = Storage.ALLOCATED;
  private boolean mixesStorage;
  private boolean checksSurroundings;

  DeviceProbe(RankBackend backend, KernelArguments launch) {
    this.launch = launch;
    this.type = launch.type();
    this.device = backend.device(type);
    this.allocations = new Allocations(backend);
  }

  /** From now on, also checks that sources and guard cells are untouched. */
  DeviceProbe guarded() {
    checksSurroundings = true;
    return this;
  }

  /** From now on, gives each operand another kind of host memory. */
  DeviceProbe mixed() {
    mixesStorage = true;
    storage = storage.next(launch.seed());
    return this;
  }

  void write() {
    Data data = launch.data(1);
    GuardedBuffer<?> source = onHost("source", launch.sourceOffset(), i -> data.at(0, i));
    GuardedBuffer<?> target = target(GuardedBuffer.FILLER);
    MemorySegment segment = segment(source);
    device.write(target.memory(), target.offset(), segment, source.offset(), launch.count());
    source.expectUnchanged();
    segment.fill((byte) 0);
    expect(target, i -> data.at(0, i));
  }

  void read() {
    Data data = launch.data(1);
    GuardedBuffer<?> source = source("source", launch.count(), i -> data.at(0, i));
    GuardedBuffer<?> target = onHost("target", launch.targetOffset(), GuardedBuffer.FILLER);
    device.read(source.memory(), source.offset(), segment(target), target.offset(), launch.count());
    target.expectElements(i -> data.at(0, i));
    expect(target, i -> data.at(0, i));
  }

  void copy() {
    Data data = launch.data(1);
    GuardedBuffer<?> source = source("source", launch.count(), i -> data.at(0, i));
    GuardedBuffer<?> target = target(GuardedBuffer.FILLER);
    device.copy(target.memory(), target.offset(), source.memory(), source.offset(), launch.count());
    expect(target, i -> data.at(0, i));
  }

  void reduce() {
    Data data = launch.data(2);
    GuardedBuffer<?> left = source("left", launch.count(), i -> data.at(0, i));
    GuardedBuffer<?> right = source("right", launch.count(), i -> data.at(1, i));
    reduce(target(GuardedBuffer.FILLER), left, right);
  }

  void reduceInPlace() {
    Data data = launch.data(2);
    GuardedBuffer<?> left = target(i -> data.at(0, i));
    reduce(left, left, source("right", launch.count(), i -> data.at(1, i)));
    GuardedBuffer<?> right = target(i -> data.at(1, i));
    reduce(right, source("left", launch.count(), i -> data.at(0, i)), right);
  }

  void finish() {
    Data data = launch.data(1);
    GuardedBuffer<?> target = target(i -> data.at(0, i));
    device.finish(launch.op(), target.memory(), target.offset(), launch.count(), launch.operands());
    expect(target, i -> Oracle.fold(type, launch.op(), _ -> data.at(0, i), 1, launch.operands()));
  }

  void fold() {
    int operands = launch.operands();
    long count = launch.count();
    Data data = launch.data(operands);
    GuardedBuffer<?> source =
        source("source", operands * count, i -> data.at((int) (i / count), i % count));
    GuardedBuffer<?> target = target(GuardedBuffer.FILLER);
    device.fold(
        launch.op(),
        target.memory(),
        target.offset(),
        source.memory(),
        source.offset(),
        operands,
        count);
    expect(target, i -> data.fold(operands, i));
  }

  /** Writes, reduces, copies and reads through staging memory, with no wait in between. */
  void chain() {
    Data data = launch.data(2);
    long count = launch.count();
    GuardedBuffer<?> left = target(GuardedBuffer.FILLER);
    GuardedBuffer<?> right = target(GuardedBuffer.FILLER);
    MemorySegment staging = allocations.staging(count * type.byteSize()).segment();
    for (int operand = 0; operand < 2; operand++) {
      for (long i = 0; i < count; i++) {
        ElementBits.set(type, staging, i, data.at(operand, i));
      }
      device.write((operand == 0 ? left : right).memory(), left.offset(), staging, 0, count);
    }
    long offset = left.offset();
    device.reduce(
        launch.op(), left.memory(), offset, left.memory(), offset, right.memory(), offset, count);
    device.copy(right.memory(), offset, left.memory(), offset, count);
    device.read(right.memory(), offset, staging, 0, count);
    GuardedBuffer.compare(
        "result", type, staging.asSlice(0, count * type.byteSize()), i -> data.fold(2, i));
  }

  /** Makes every call that the operator allows. */
  void everything() {
    write();
    read();
    copy();
    fold();
    if (launch.op().combiner() == launch.op()) {
      reduce();
      reduceInPlace();
    } else {
      finish();
    }
  }

  @Override
  public void close() {
    device.synchronize();
    allocations.close();
  }

  private void reduce(GuardedBuffer<?> target, GuardedBuffer<?> left, GuardedBuffer<?> right) {
    device.reduce(
        launch.op(),
        target.memory(),
        target.offset(),
        left.memory(),
        left.offset(),
        right.memory(),
        right.offset(),
        launch.count());
    Data data = launch.data(2);
    expect(target, i -> data.fold(2, i));
  }

  private void expect(GuardedBuffer<?> target, LongUnaryOperator expected) {
    device.synchronize();
    if (checksSurroundings) {
      target.expect(expected);
      sources.forEach(GuardedBuffer::expectUnchanged);
    } else {
      target.expectElements(expected);
    }
    sources.clear();
  }

  private GuardedBuffer<?> target(LongUnaryOperator content) {
    return new GuardedBuffer<>(
        "target", allocations, nextStorage(), type, launch.targetOffset(), launch.count(), content);
  }

  private GuardedBuffer<?> source(String name, long count, LongUnaryOperator content) {
    // No two operands start alike, so that a mixed-up offset shows.
    long offset = (long) launch.sourceOffset() * (1 + sources.size());
    sources.add(
        new GuardedBuffer<>(name, allocations, nextStorage(), type, offset, count, content));
    return sources.getLast();
  }

  private GuardedBuffer<?> onHost(String name, int offset, LongUnaryOperator content) {
    Storage kind = launch.seed() % 2 == 0 ? Storage.ARRAY : Storage.UNALIGNED;
    return new GuardedBuffer<>(name, allocations, kind, type, offset, launch.count(), content);
  }

  private Storage nextStorage() {
    storage = storage.next(mixesStorage ? 1 : 0);
    return storage;
  }

  private static MemorySegment segment(GuardedBuffer<?> onHost) {
    return ((HostMemory) onHost.memory()).segment();
  }
}
