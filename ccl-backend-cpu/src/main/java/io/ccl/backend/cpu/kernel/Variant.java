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
 * The constants of one clone of a kernel. A kernel with only one source uses {@code left} for it.
 *
 * @param mirrors whether a vector kernel's reduce also stores its result in the right operand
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

  /** Clones a class of this package for this variant, and returns an instance of the clone. */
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

  // Reading a class file from a directory needs a file descriptor; reading it from a jar does not.
  private static byte[] read(String file) throws IOException {
    DescriptorRetry retry = new DescriptorRetry(DescriptorRetry.MAX_WAIT);
    // getResourceAsStream does not say why it failed. The cause may be a shortage of descriptors
    // that has just ended, so one unexplained failure is retried.
    for (int unexplained = 0; ; retry.pause()) {
      try (InputStream bytes = Variant.class.getResourceAsStream(file)) {
        if (bytes == null) {
          throw new FileNotFoundException(file);
        }
        return bytes.readAllBytes();
      } catch (IOException e) {
        if (!retry.shouldRetry(e) && ++unexplained > 1) {
          throw e;
        }
      }
    }
  }

  IllegalArgumentException unsupported() {
    return new IllegalArgumentException("no kernel combines this type with " + op);
  }
}
