package mpi;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The values that a program has attached to a communicator or a datatype. */
final class Attributes {
  /** Lower keys are predefined. */
  private static final int FIRST_KEY = 100;

  private static final AtomicInteger NEXT_KEY = new AtomicInteger(FIRST_KEY);

  private final Map<Integer, Object> values = new ConcurrentHashMap<>();

  static int createKey() {
    return NEXT_KEY.getAndIncrement();
  }

  static int checkKey(int key) {
    if (key < FIRST_KEY || key >= NEXT_KEY.get()) {
      throw new MPIException(
          MPI.ERR_KEYVAL, "the attribute key " + key + " did not come from createKeyval");
    }
    return key;
  }

  @Nullable Object get(int key) {
    return values.get(checkKey(key));
  }

  /** Null deletes the value. Returns the earlier one. */
  @Nullable Object set(int key, @Nullable Object value) {
    return value == null ? values.remove(checkKey(key)) : values.put(checkKey(key), value);
  }

  void copyFrom(Attributes other) {
    values.putAll(other.values);
  }
}
