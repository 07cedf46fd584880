package mpi;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Hints, as keys and values in the order in which they were set. ccl stores them and uses none. */
@SuppressWarnings("AvoidCommonTypeNames")
public final class Info implements Freeable, Cloneable {
  private @Nullable Map<String, String> entries = new LinkedHashMap<>();

  /** Makes an empty set of hints. */
  public Info() throws MPIException {}

  /** Sets the value of a key. */
  public synchronized void set(String key, String value) throws MPIException {
    entries().put(Objects.requireNonNull(key, "key"), Objects.requireNonNull(value, "value"));
  }

  /** Returns the value of a key, or null. */
  public synchronized @Nullable String get(String key) throws MPIException {
    return entries().get(key);
  }

  /** Removes a key, which must be there. */
  public synchronized void delete(String key) throws MPIException {
    if (entries().remove(key) == null) {
      throw new MPIException(MPI.ERR_INFO_NOKEY, "there is no key " + key);
    }
  }

  /** Returns the number of keys. */
  public synchronized int size() throws MPIException {
    return entries().size();
  }

  /** Returns the key at a position. */
  public synchronized String getKey(int i) throws MPIException {
    return List.copyOf(entries().keySet())
        .get(Checks.index(i, size(), "the position", MPI.ERR_ARG));
  }

  /** As {@link #dup}. */
  @Override
  public Info clone() {
    return dup();
  }

  /** Returns a copy. */
  public synchronized Info dup() throws MPIException {
    Info copy = new Info();
    copy.entries().putAll(entries());
    return copy;
  }

  /** Makes these hints null. */
  @Override
  public synchronized void free() throws MPIException {
    entries = null;
  }

  /** Returns whether they were freed, or are {@link MPI#INFO_NULL}. */
  public synchronized boolean isNull() {
    return entries == null;
  }

  @SuppressWarnings("ReferenceEquality")
  private Map<String, String> entries() {
    if (entries == null) {
      throw new MPIException(MPI.ERR_INFO, "the info object is null, or was freed");
    }
    if (this == MPI.INFO_ENV && entries.isEmpty() && Job.isInitialized()) {
      describeProcess(entries); // Not in Init, since finding the host's name may be slow.
    }
    return entries;
  }

  private static void describeProcess(Map<String, String> entries) {
    String[] command = System.getProperty("sun.java.command", "").split(" ", 2);
    String ranks = Integer.toString(Job.world().size);
    entries.put("command", command[0]);
    entries.put("argv", command.length == 2 ? command[1] : "");
    entries.put("maxprocs", ranks);
    entries.put("soft", ranks);
    entries.put("host", MPI.getProcessorName());
    entries.put("arch", System.getProperty("os.arch"));
    entries.put("wdir", System.getProperty("user.dir"));
    entries.put("ompi_np", ranks);
    entries.put("ompi_num_apps", "1");
    entries.put("ompi_first_rank", "0");
  }
}
