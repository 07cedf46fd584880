package io.ccl.backend.cpu.kernel;

import io.ccl.CclException;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.system.DescriptorRetry;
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
    try {
      return MethodHandles.lookup()
          .defineHiddenClassWithClassData(read(template.concat(".class")), this, true)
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

  // A class file in a directory, unlike one in a jar, takes a descriptor to read.
  private static byte[] read(String file) throws IOException {
    DescriptorRetry shortage = new DescriptorRetry(DescriptorRetry.MAX_PATIENCE);
    // A resource that cannot be opened gives no cause, and a shortage may just have ended.
    for (int unexplained = 0; ; shortage.pause()) {
      try (InputStream bytes = Variant.class.getResourceAsStream(file)) {
        if (bytes == null) {
          throw new FileNotFoundException(file);
        }
        return bytes.readAllBytes();
      } catch (IOException e) {
        if (!shortage.excuses(e) && ++unexplained > 1) {
          throw e;
        }
      }
    }
  }

  IllegalArgumentException unsupported() {
    return new IllegalArgumentException("no kernel combines this type with " + op);
  }
}
