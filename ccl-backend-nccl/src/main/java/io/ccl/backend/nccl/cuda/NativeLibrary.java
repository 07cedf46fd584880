package io.ccl.backend.nccl.cuda;

import io.ccl.CclException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A shared library. It is never unloaded, because NVIDIA's libraries run threads of their own. */
@SuppressWarnings("restricted")
public final class NativeLibrary {
  private final String location;
  private final SymbolLookup symbols;

  private NativeLibrary(String location) {
    this.location = location;
    try {
      this.symbols = SymbolLookup.libraryLookup(location, Arena.global());
    } catch (IllegalCallerException e) {
      throw new CclException(
          "the JVM forbids native access: start it with --enable-native-access=ALL-UNNAMED, or on"
              + " the module path with --enable-native-access=io.ccl.backend.nccl,jcuda",
          e);
    }
  }

  /** Loads the library that the system's loader finds by this name, if there is one. */
  public static Optional<NativeLibrary> onSystemPath(String name) {
    try {
      return Optional.of(new NativeLibrary(name));
    } catch (IllegalArgumentException notFound) {
      return Optional.empty();
    }
  }

  /** Loads a file, or the file of this name in a folder. */
  public static NativeLibrary at(Path path, String name) {
    Path file = (Files.isDirectory(path) ? path.resolve(name) : path).toAbsolutePath();
    if (!Files.isRegularFile(file)) {
      throw new CclException(file + " does not exist");
    }
    try {
      return new NativeLibrary(file.toString());
    } catch (IllegalArgumentException e) {
      throw new CclException(file + " does not load: " + loaderError(file), e);
    }
  }

  /** Returns the path or name that it was loaded by. */
  public String location() {
    return location;
  }

  /** Returns a symbol's address, or throws if the library lacks it. */
  long address(String symbol) {
    return symbols.find(symbol).orElseThrow(() -> lacks(symbol)).address();
  }

  /** Binds a function, or throws if the library lacks it. */
  public MethodHandle function(String symbol, FunctionDescriptor signature) {
    return Linker.nativeLinker()
        .downcallHandle(symbols.find(symbol).orElseThrow(() -> lacks(symbol)), signature);
  }

  /**
   * Converts what a method handle threw to an unchecked exception. An {@link Error} is thrown at
   * once.
   */
  public static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException e ? e : new IllegalStateException(thrown);
  }

  private CclException lacks(String symbol) {
    return new CclException(location + " lacks " + symbol + ": it is too old, or another library");
  }

  // Unlike SymbolLookup.libraryLookup, System.load reports the dynamic loader's reason.
  private static String loaderError(Path file) {
    try {
      System.load(file.toString());
      return "it was changing; try again";
    } catch (UnsatisfiedLinkError e) {
      return String.valueOf(e.getMessage());
    }
  }
}
