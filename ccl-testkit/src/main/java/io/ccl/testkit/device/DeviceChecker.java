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

/** Calls a device's methods with one set of arguments, and checks what each call writes. */
final class DeviceChecker implements AutoCloseable {
  private final KernelArguments arguments;
  private final DataType<?> type;
  private final RankDevice<?> device;
  private final Allocations allocations;
  private final List<GuardedBuffer<?>> sources = new ArrayList<>();
  private Storage storage = Storage.ALLOCATED;
  private boolean mixesStorage;
  private boolean checksGuards;

  DeviceChecker(RankBackend backend, KernelArguments arguments) {
    this.arguments = arguments;
    this.type = arguments.type();
    this.device = backend.device(type);
    this.allocations = new Allocations(backend);
  }

  /** From now on, also checks that sources and guard elements are untouched. */
  DeviceChecker guarded() {
    checksGuards = true;
    return this;
  }

  /** From now on, puts each operand in a different kind of host memory. */
  DeviceChecker mixed() {
    mixesStorage = true;
    storage = storage.next(arguments.seed());
    return this;
  }

  void write() {
    Data data = arguments.data(1);
    GuardedBuffer<?> source = onHost("source", arguments.sourceOffset(), i -> data.at(0, i));
    GuardedBuffer<?> target = target(GuardedBuffer.FILLER);
    MemorySegment segment = segment(source);
    device.write(target.memory(), target.offset(), segment, source.offset(), arguments.count());
    source.expectUnchanged();
    segment.fill((byte) 0);
    expect(target, i -> data.at(0, i));
  }

  void read() {
    Data data = arguments.data(1);
    GuardedBuffer<?> source = source("source", arguments.count(), i -> data.at(0, i));
    GuardedBuffer<?> target = onHost("target", arguments.targetOffset(), GuardedBuffer.FILLER);
    device.read(
        source.memory(), source.offset(), segment(target), target.offset(), arguments.count());
    target.expectElements(i -> data.at(0, i));
    expect(target, i -> data.at(0, i));
  }

  void copy() {
    Data data = arguments.data(1);
    GuardedBuffer<?> source = source("source", arguments.count(), i -> data.at(0, i));
    GuardedBuffer<?> target = target(GuardedBuffer.FILLER);
    device.copy(
        target.memory(), target.offset(), source.memory(), source.offset(), arguments.count());
    expect(target, i -> data.at(0, i));
  }

  void reduce() {
    Data data = arguments.data(2);
    GuardedBuffer<?> left = source("left", arguments.count(), i -> data.at(0, i));
    GuardedBuffer<?> right = source("right", arguments.count(), i -> data.at(1, i));
    reduce(target(GuardedBuffer.FILLER), left, right);
  }

  void reduceInPlace() {
    Data data = arguments.data(2);
    GuardedBuffer<?> left = target(i -> data.at(0, i));
    reduce(left, left, source("right", arguments.count(), i -> data.at(1, i)));
    GuardedBuffer<?> right = target(i -> data.at(1, i));
    reduce(right, source("left", arguments.count(), i -> data.at(0, i)), right);
  }

  void finish() {
    Data data = arguments.data(1);
    GuardedBuffer<?> target = target(i -> data.at(0, i));
    device.finish(
        arguments.op(), target.memory(), target.offset(), arguments.count(), arguments.operands());
    expect(
        target,
        i -> Oracle.fold(type, arguments.op(), _ -> data.at(0, i), 1, arguments.operands()));
  }

  void fold() {
    int operands = arguments.operands();
    long count = arguments.count();
    Data data = arguments.data(operands);
    GuardedBuffer<?> source =
        source("source", operands * count, i -> data.at((int) (i / count), i % count));
    GuardedBuffer<?> target = target(GuardedBuffer.FILLER);
    device.fold(
        arguments.op(),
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
    Data data = arguments.data(2);
    long count = arguments.count();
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
        arguments.op(),
        left.memory(),
        offset,
        left.memory(),
        offset,
        right.memory(),
        offset,
        count);
    device.copy(right.memory(), offset, left.memory(), offset, count);
    device.read(right.memory(), offset, staging, 0, count);
    GuardedBuffer.compare(
        "result", type, staging.asSlice(0, count * type.byteSize()), i -> data.fold(2, i));
  }

  /** Makes every call that the operator allows. */
  void allCalls() {
    write();
    read();
    copy();
    fold();
    if (arguments.op().combiner() == arguments.op()) {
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
        arguments.op(),
        target.memory(),
        target.offset(),
        left.memory(),
        left.offset(),
        right.memory(),
        right.offset(),
        arguments.count());
    Data data = arguments.data(2);
    expect(target, i -> data.fold(2, i));
  }

  private void expect(GuardedBuffer<?> target, LongUnaryOperator expected) {
    device.synchronize();
    if (checksGuards) {
      target.expect(expected);
      sources.forEach(GuardedBuffer::expectUnchanged);
    } else {
      target.expectElements(expected);
    }
    sources.clear();
  }

  private GuardedBuffer<?> target(LongUnaryOperator content) {
    return new GuardedBuffer<>(
        "target",
        allocations,
        nextStorage(),
        type,
        arguments.targetOffset(),
        arguments.count(),
        content);
  }

  private GuardedBuffer<?> source(String name, long count, LongUnaryOperator content) {
    // Each source has a different offset, so that a device that confuses them fails.
    long offset = (long) arguments.sourceOffset() * (1 + sources.size());
    sources.add(
        new GuardedBuffer<>(name, allocations, nextStorage(), type, offset, count, content));
    return sources.getLast();
  }

  private GuardedBuffer<?> onHost(String name, int offset, LongUnaryOperator content) {
    Storage kind = arguments.seed() % 2 == 0 ? Storage.ARRAY : Storage.UNALIGNED;
    return new GuardedBuffer<>(name, allocations, kind, type, offset, arguments.count(), content);
  }

  private Storage nextStorage() {
    storage = storage.next(mixesStorage ? 1 : 0);
    return storage;
  }

  private static MemorySegment segment(GuardedBuffer<?> onHost) {
    return ((HostMemory) onHost.memory()).segment();
  }
}
