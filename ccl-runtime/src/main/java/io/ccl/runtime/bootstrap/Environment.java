package io.ccl.runtime.bootstrap;

import io.ccl.internal.CclRuntime;
import io.ccl.runtime.net.Decoder;
import java.util.Map;

/** The environment variables that a launcher may have set. An empty one counts as unset. */
record Environment(Map<String, String> environment) {
  boolean has(String name) {
    return !text(name).isEmpty();
  }

  boolean is(String name, String value) {
    return text(name).equals(value);
  }

  String text(String name) {
    return environment.getOrDefault(name, "").strip();
  }

  /** Returns {@code NAME=value}, for messages. */
  String describe(String name) {
    return name + "=" + Decoder.printable(text(name));
  }

  int rank(String name) {
    return number(name, 0, CclRuntime.MAX_RANKS - 1);
  }

  int size(String name) {
    return number(name, 1, CclRuntime.MAX_RANKS);
  }

  int number(String name, int least, int most) {
    String text = text(name);
    int value = text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : -1;
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          ("the launcher's " + name + " is \"" + Decoder.printable(text) + "\"")
              + (", but ccl takes a whole number from " + least + " to " + most)
              + "; CCL_RANK and CCL_WORLD_SIZE together override a launcher");
    }
    return value;
  }
}
