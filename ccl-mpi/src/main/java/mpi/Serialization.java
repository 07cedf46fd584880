package mpi;

import io.ccl.DeviceBuffer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;

/** Java serialization, for {@code MPI.OBJECT}. Nothing else in ccl deserializes objects. */
final class Serialization {
  private Serialization() {}

  static byte[] write(Object[] objects) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream stream = new ObjectOutputStream(bytes)) {
      // One at a time, so that a serial filter need allow only the program's own classes.
      stream.writeInt(objects.length);
      for (Object object : objects) {
        stream.writeObject(object);
      }
    } catch (IOException e) {
      throw new MPIException(MPI.ERR_TYPE, "MPI.OBJECT cannot serialize an object: " + e, e);
    }
    return bytes.toByteArray();
  }

  static Object[] read(DeviceBuffer<Byte> data) {
    byte[] bytes = new byte[Checks.toInt(data.count(), "the length of the serialized objects")];
    data.read(bytes);
    return read(bytes);
  }

  /** The stream applies the JVM's serial filter. */
  static Object[] read(byte[] bytes) {
    try (ObjectInputStream stream = new ContextInput(new ByteArrayInputStream(bytes))) {
      int count = stream.readInt();
      if (count < 0 || count > bytes.length) {
        throw new IOException(bytes.length + " bytes cannot hold " + count + " objects");
      }
      Object[] objects = new Object[count];
      for (int i = 0; i < count; i++) {
        objects[i] = stream.readObject();
      }
      return objects;
    } catch (IOException | ClassNotFoundException e) {
      throw new MPIException(
          MPI.ERR_TYPE,
          "MPI.OBJECT cannot deserialize an object, whose class must be on this rank's class path"
              + " and pass its jdk.serialFilter: "
              + e,
          e);
    }
  }

  /** Also finds the classes of a program that has a class loader of its own. */
  private static final class ContextInput extends ObjectInputStream {
    ContextInput(InputStream bytes) throws IOException {
      super(bytes);
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass type)
        throws IOException, ClassNotFoundException {
      try {
        return Class.forName(type.getName(), false, Thread.currentThread().getContextClassLoader());
      } catch (ClassNotFoundException e) {
        return super.resolveClass(type);
      }
    }
  }
}
