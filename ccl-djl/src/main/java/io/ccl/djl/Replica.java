package io.ccl.djl;

import ai.djl.Device;
import ai.djl.nn.Parameter;
import ai.djl.training.Trainer;
import ai.djl.util.Pair;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MismatchException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * One rank's copy of a model: its parameters, each once and with its name, in the model's order.
 */
final class Replica {
  private final Map<Parameter, String> names = new LinkedHashMap<>();

  Replica(Trainer trainer) {
    Device[] devices = trainer.getDevices();
    for (Pair<String, Parameter> entry : trainer.getModel().getBlock().getParameters()) {
      Parameter parameter = entry.getValue();
      if (!parameter.isInitialized()) {
        throw new IllegalStateException(
            entry.getKey() + " is not initialised: call trainer.initialize(shapes) first");
      }
      // On any other device the trainer would work on copies of its own.
      if (devices.length != 1 || !devices[0].equals(parameter.getArray().getDevice())) {
        throw new IllegalArgumentException(
            ("the trainer uses %s, but must use only the model's device, %s: pass that to"
                    + " optDevices, and run a rank for each device")
                .formatted(Arrays.toString(devices), parameter.getArray().getDevice()));
      }
      names.putIfAbsent(parameter, entry.getKey());
    }
  }

  String name(Parameter parameter) {
    return names.getOrDefault(parameter, parameter.getName());
  }

  List<Parameter> parameters(Predicate<Parameter> chosen) {
    return names.keySet().stream().filter(chosen).toList();
  }

  /** Returns views of all parameters, as bytes. */
  List<DeviceBuffer<Byte>> memory() {
    List<DeviceBuffer<Byte>> views = new ArrayList<>();
    names.forEach((parameter, name) -> views.add(Tensors.bytes(parameter.getArray(), name)));
    return views;
  }

  /** Throws on all ranks unless their parameters have the same bits. */
  void checkEqual(Communicator world) {
    try {
      world.checkReplicas(memory());
    } catch (MismatchException differ) {
      // Every rank is here, so they can go on to find a parameter's name.
      names.forEach((parameter, name) -> checkEqual(world, parameter, name));
      throw differ;
    }
  }

  private static void checkEqual(Communicator world, Parameter parameter, String name) {
    try {
      world.checkReplicas(List.of(Tensors.bytes(parameter.getArray(), name)));
    } catch (MismatchException differ) {
      MismatchException named =
          new MismatchException(
              name
                  + " differs between ranks: update the model only through DataParallel.step, and"
                  + " call resume to make the replicas equal again");
      named.addSuppressed(differ);
      throw named;
    }
  }
}
