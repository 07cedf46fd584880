package io.ccl.backend.ucx;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.ccl.CclException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Loads libucp, once, with the settings that it needs inside a JVM. It is never unloaded. */
@SuppressWarnings("restricted")
final class UcxLibrary {
  private static final String NAME = "libucp.so.0";
  private static final String INSTALL =
      "install UCX 1.13 or later (Debian and Ubuntu: libucx0; RHEL: ucx; conda-forge: ucx), or put"
          + " its lib folder on LD_LIBRARY_PATH";

  /**
   * UCX installs signal handlers as it loads. The JVM uses SIGSEGV for null checks and safepoints,
   * and UCX's handler would end the process at the first one.
   */
  private static final Map<String, String> FORCED =
      Map.of("UCX_ERROR_SIGNALS", "", "UCX_DEBUG_SIGNO", "0");

  /** These apply unless the user has set them. docs/ucx.md gives the reasons. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "UCX_LOG_LEVEL", "error",
          "UCX_LOG_FILE", "stderr",
          "UCX_MM_ERROR_HANDLING", "y",
          "UCX_RESOLVE_REMOTE_EP_ID", "off",
          "UCX_RNDV_SCHEME", "get_zcopy",
          "UCX_RNDV_THRESH", Integer.toString(Wire.LEAST_RENDEZVOUS_BYTES),
          "UCX_TCP_TX_SEG_SIZE", "128k",
          "UCX_TCP_RX_SEG_SIZE", "128k");

  private static @Nullable SymbolLookup symbols;
  private static String version = "";

  private UcxLibrary() {}

  /** Returns the library's symbols, or throws with what is missing. */
  static synchronized SymbolLookup load() {
    if (symbols == null) {
      try {
        symbols = open();
      } catch (IllegalCallerException e) {
        throw new CclException(
            "the JVM forbids native access: start it with --enable-native-access=ALL-UNNAMED, or on"
                + " the module path with --enable-native-access=io.ccl.backend.ucx",
            e);
      } catch (IllegalArgumentException e) {
        throw new CclException(NAME + " was not found: " + INSTALL, e);
      } catch (Throwable e) {
        throw Ucp.Errors.unchecked(e);
      }
    }
    return symbols;
  }

  static synchronized String version() {
    return version;
  }

  private static SymbolLookup open() throws Throwable {
    if (!System.getProperty("os.name").equals("Linux")) {
      throw new CclException("UCX runs only on Linux: use the tcp backend");
    }
    Linker linker = Linker.nativeLinker();
    MethodHandle setenv =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("setenv"),
            FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT));
    try (Arena arena = Arena.ofConfined()) {
      setAll(setenv, arena, FORCED, 1);
      setAll(setenv, arena, DEFAULTS, 0);
      SymbolLookup loaded = SymbolLookup.libraryLookup(NAME, Arena.global());
      MemorySegment parts = arena.allocate(JAVA_INT, 3);
      linker
          .downcallHandle(
              loaded.findOrThrow("ucp_get_version"),
              FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, ADDRESS))
          .invokeExact(parts, parts.asSlice(Integer.BYTES), parts.asSlice(2L * Integer.BYTES));
      int[] numbers = parts.toArray(JAVA_INT);
      version = numbers[0] + "." + numbers[1] + "." + numbers[2];
      if (numbers[0] != UcxAbi.API_MAJOR || numbers[1] < UcxAbi.API_MINOR) {
        throw new CclException("this is UCX " + version + ": " + INSTALL);
      }
      return loaded;
    }
  }

  private static void setAll(
      MethodHandle setenv, Arena arena, Map<String, String> variables, int overwrite)
      throws Throwable {
    for (Map.Entry<String, String> each : variables.entrySet()) {
      if ((int)
              setenv.invokeExact(
                  arena.allocateFrom(each.getKey()), arena.allocateFrom(each.getValue()), overwrite)
          != 0) {
        throw new CclException("cannot set " + each.getKey() + ": native memory has run out");
      }
    }
  }
}
