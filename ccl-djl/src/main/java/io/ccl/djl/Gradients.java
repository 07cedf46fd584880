package io.ccl.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Parameter;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import io.ccl.Communicator;
import io.ccl.DataType;
import io.ccl.DeviceBuffer;
import io.ccl.GradientReducer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** The gradients of a model's trainable parameters, in the engine's own memory. */
final class Gradients implements AutoCloseable {
  /** DJL's PyTorch engine allows one open gradient collector in a JVM, so ranks take turns. */
  static final Object COLLECTOR_LOCK = new Object();

  /** The handle keeps the memory from being freed while the reducer may use it. */
  private record Gradient(NDArray handle, MemorySegment memory) {}

  /** Sets a new reducer's compression, if there is any. */
  interface Compression {
    void configure(GradientReducer.Builder builder, Supplier<DeviceBuffer<?>> newResidual);
  }

  private final Replica replica;
  private final List<Parameter> trainable;
  private final DataType<?> type;
  private final List<Gradient> gradients = new ArrayList<>();

  Gradients(Trainer trainer, Replica replica) {
    this.replica = replica;
    this.trainable = replica.parameters(Parameter::requiresGradient);
    if (trainable.isEmpty()) {
      throw new IllegalArgumentException("the model has no parameter that requires a gradient");
    }
    this.type = commonType();
    createAll(trainer);
    trainable.forEach(parameter -> gradients.add(fetch(parameter)));
  }

  /** Clears the gradients, and returns a new reducer of them. All ranks call it. */
  GradientReducer newReducer(Communicator world, Compression compression) {
    for (int index = 0; index < gradients.size(); index++) {
      refresh(index);
      gradients.get(index).memory().fill((byte) 0);
    }
    GradientReducer.Builder builder = GradientReducer.builder(world, buffers(type)).weighted();
    long bytes = gradients.stream().mapToLong(gradient -> gradient.memory().byteSize()).sum();
    compression.configure(
        builder, () -> DeviceBuffer.wrap(type, Arena.ofAuto().allocate(bytes, Double.BYTES)));
    return builder.build();
  }

  List<long[]> shapes() {
    return trainable.stream().map(parameter -> parameter.getArray().getShape().getShape()).toList();
  }

  /** Marks all gradients after a backward pass, which may have moved them. */
  void markReady(GradientReducer reducer) {
    if (!trainable.equals(replica.parameters(Parameter::requiresGradient))) {
      throw new IllegalStateException(
          "a parameter was frozen or unfrozen: close the DataParallel, and build a new one");
    }
    for (int index = 0; index < gradients.size(); index++) {
      if (refresh(index)) {
        reducer.setGradient(index, DeviceBuffer.wrap(type, gradients.get(index).memory()));
      }
      reducer.markReady(index);
    }
  }

  @Override
  public void close() {
    gradients.forEach(gradient -> gradient.handle().close());
  }

  /** Returns whether the gradient has moved. */
  private boolean refresh(int index) {
    Gradient now = fetch(trainable.get(index));
    Gradient before = gradients.set(index, now);
    before.handle().close();
    return now.memory().address() != before.memory().address();
  }

  private Gradient fetch(Parameter parameter) {
    NDArray handle = parameter.getArray().getGradient();
    return new Gradient(
        handle, Tensors.memory(handle, "the gradient of " + replica.name(parameter)));
  }

  /**
   * Runs a backward pass that reaches every parameter. Before its first one, PyTorch has no
   * gradient for a parameter, and DJL returns new zeros at every request. A rank that had not used
   * the parameter yet would then lose the reduced gradient.
   */
  private void createAll(Trainer trainer) {
    synchronized (COLLECTOR_LOCK) {
      try (NDManager scope = trainer.getManager().newSubManager();
          GradientCollector collector = trainer.newGradientCollector()) {
        for (Parameter parameter : trainable) {
          NDArray sum = parameter.getArray().sum();
          sum.attach(scope);
          collector.backward(sum);
        }
      }
    }
  }

  private DataType<?> commonType() {
    List<DataType<?>> types =
        trainable.stream()
            .<DataType<?>>map(each -> Tensors.realType(each.getArray(), replica.name(each)))
            .distinct()
            .toList();
    if (types.size() > 1) {
      throw new IllegalArgumentException(
          "the trainable parameters are of the types " + types + ", but must all have the same");
    }
    return types.getFirst();
  }

  private <T> List<DeviceBuffer<T>> buffers(DataType<T> elements) {
    return gradients.stream().map(each -> DeviceBuffer.wrap(elements, each.memory())).toList();
  }
}
