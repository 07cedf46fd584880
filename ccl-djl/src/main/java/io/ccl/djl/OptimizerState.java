package io.ccl.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.nn.Parameter;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The state of a trainer's optimiser: its counts of updates, and arrays such as momentum. DJL has
 * no accessor for any of it, so this class reads private fields. DJL's optimisers all keep their
 * arrays in maps by parameter id and device, and so does one that uses {@code withDefaultState}.
 */
final class OptimizerState {
  private static final String STATE_TYPE =
      "java.util.Map<java.lang.String, java.util.Map<ai.djl.Device, ai.djl.ndarray.NDArray>>";

  private final Optimizer optimizer;
  private final List<Parameter> parameters;
  private final Field latestUpdate;
  private final Map<String, Integer> updateCounts;
  private final List<Map<String, Map<Device, NDArray>>> states = new ArrayList<>();

  @SuppressWarnings("unchecked") // The fields are declared with these types.
  private OptimizerState(Trainer trainer, List<Parameter> parameters)
      throws ReflectiveOperationException {
    Object store = field(Trainer.class, "parameterStore").get(trainer);
    Object server = field(store.getClass(), "parameterServer").get(store);
    this.optimizer = (Optimizer) field(server.getClass(), "optimizer").get(server);
    this.parameters = parameters;
    this.latestUpdate = field(Optimizer.class, "numUpdate");
    this.updateCounts =
        (Map<String, Integer>) field(Optimizer.class, "updateCounts").get(optimizer);
    for (Class<?> type = optimizer.getClass();
        type != Optimizer.class;
        type = type.getSuperclass()) {
      for (Field state : stateFields(type)) {
        state.setAccessible(true);
        states.add((Map<String, Map<Device, NDArray>>) state.get(optimizer));
      }
    }
  }

  /** Gives all ranks' optimisers the state that the root's has for these parameters. */
  static void broadcast(Communicator world, int root, Trainer trainer, List<Parameter> parameters) {
    try {
      new OptimizerState(trainer, parameters).broadcast(world, root);
    } catch (ReflectiveOperationException | InaccessibleObjectException e) {
      String reason = "ccl-djl cannot reach the optimiser's state in this version of DJL";
      world.abort(reason);
      throw new IllegalStateException(reason + ": restart all ranks from a saved model", e);
    }
  }

  private void broadcast(Communicator world, int root) throws IllegalAccessException {
    // The latest update, and for each parameter its count and a flag for each of its arrays.
    int[] summary = new int[1 + parameters.size() * (1 + states.size())];
    int at = 0;
    summary[at++] = latestUpdate.getInt(optimizer);
    for (Parameter parameter : parameters) {
      summary[at++] = updateCounts.getOrDefault(parameter.getId(), -1);
      for (Map<String, Map<Device, NDArray>> state : states) {
        summary[at++] = state.containsKey(parameter.getId()) ? 1 : 0;
      }
    }
    world.broadcast(summary, root);

    List<DeviceBuffer<Byte>> arrays = new ArrayList<>();
    at = 0;
    latestUpdate.setInt(optimizer, summary[at++]);
    for (Parameter parameter : parameters) {
      int count = summary[at++];
      updateCounts.compute(parameter.getId(), (_, _) -> count < 0 ? null : count);
      for (Map<String, Map<Device, NDArray>> state : states) {
        if (summary[at++] == 1) {
          arrays.add(Tensors.bytes(arrayOf(state, parameter), "the optimiser's state"));
        } else {
          state.remove(parameter.getId());
        }
      }
    }
    world.broadcastBucketed(arrays, root);
  }

  /** Returns a parameter's array, and first makes it as DJL does if this rank has none yet. */
  private static NDArray arrayOf(Map<String, Map<Device, NDArray>> state, Parameter parameter) {
    NDArray weight = parameter.getArray();
    return state
        .computeIfAbsent(parameter.getId(), _ -> new ConcurrentHashMap<>())
        .computeIfAbsent(
            weight.getDevice(),
            _ -> {
              NDArray array = weight.zerosLike();
              array.detach();
              return array;
            });
  }

  private static List<Field> stateFields(Class<?> type) {
    return Stream.of(type.getDeclaredFields())
        .filter(field -> field.getGenericType().getTypeName().equals(STATE_TYPE))
        .sorted(Comparator.comparing(Field::getName))
        .toList();
  }

  private static Field field(Class<?> type, String name) throws NoSuchFieldException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
