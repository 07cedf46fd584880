package io.ccl.backend.cpu.kernel;

import io.ccl.CclException;
import io.ccl.ReduceOp;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * The constants of one clone of a kernel. A clone with one source finds its class in left.
 *
 * @param mirrors whether a vector kernel's reduce also stores its result over the right operand
 */
record Variant(
    ReduceOp op,
    boolean longRuns,
    boolean mirrors,
    Class<? extends MemorySegment> target,
    Class<? extends MemorySegment> left,
    Class<? extends MemorySegment> right) {

  /** Returns the variant that the calling class was cloned for. */
  static Variant of(MethodHandles.Lookup clone) {
    try {
      return MethodHandles.classData(clone, ConstantDescs.DEFAULT_NAME, Variant.class);
    } catch (IllegalAccessException e) {
      throw new IllegalArgumentException("a clone must pass its own lookup", e);
    }
  }

  /** Clones the class of this simple name in this package, and returns an instance. */
  Object instantiate(String template) {
    String file = template.concat(".class");
    try (InputStream bytes = Variant.class.getResourceAsStream(file)) {
      if (bytes == null) {
        throw new FileNotFoundException(file);
      }
      return MethodHandles.lookup()
          .defineHiddenClassWithClassData(bytes.readAllBytes(), this, true)
          .lookupClass()
          .getDeclaredConstructor()
          .newInstance();
    } catch (IOException | ReflectiveOperationException e) {
      throw new CclException(
          "cannot load the kernel "
              + template
              + "; keep all class files of ccl-backend-cpu when repackaging it",
          e);
    }
  }

  IllegalArgumentException unsupported() {
    return new IllegalArgumentException("no kernel combines this type with " + op);
  }
}
