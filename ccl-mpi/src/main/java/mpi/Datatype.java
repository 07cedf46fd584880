package mpi;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The layout of one item in a buffer. A datatype works whether or not it is committed.
 *
 * <p>Open MPI's methods take the displacements of {@code createHVector}, {@code createHIndexed},
 * {@code createStruct} and {@code createResized} in bytes. They give bounds and sizes in elements
 * of the type that this one was built from, which for a struct or a pair is a byte. mpiJava's
 * methods, which start with a capital letter, count elements throughout.
 */
public final class Datatype implements Freeable, Cloneable {
  /** The unit of Open MPI's methods, and the kind of array that a {@link UserFunction} gets. */
  final Primitive base;

  private final Attributes attributes = new Attributes();
  private final boolean predefined;
  private @Nullable Layout layout;
  private volatile String name;

  Datatype(Layout layout, Primitive base) {
    this.layout = layout;
    this.base = base;
    name = "";
    predefined = false;
  }

  /** Makes a predefined type. */
  Datatype(String name, @Nullable Layout layout, Primitive base) {
    this.layout = layout;
    this.base = base;
    this.name = name;
    predefined = true;
  }

  static Layout layoutOf(@Nullable Datatype type) {
    Layout layout = type == null ? null : type.layout;
    if (layout == null) {
      throw new MPIException(MPI.ERR_TYPE, "the datatype is null, or was freed");
    }
    return layout;
  }

  /** Returns a type of {@code count} items in a row. */
  public static Datatype createContiguous(int count, Datatype oldType) throws MPIException {
    Checks.notNegative(count, "the count", MPI.ERR_COUNT);
    return new Datatype(
        new Layout.Builder().add(layoutOf(oldType), 0, count).build(), oldType.base);
  }

  /**
   * Returns a type of {@code count} equal blocks, whose starts are {@code stride} extents apart.
   */
  public static Datatype createVector(int count, int blockLength, int stride, Datatype oldType)
      throws MPIException {
    return vector(count, blockLength, stride * layoutOf(oldType).extent, oldType);
  }

  /** As {@link #createVector}, with the stride in bytes. */
  public static Datatype createHVector(int count, int blockLength, int stride, Datatype oldType)
      throws MPIException {
    return vector(count, blockLength, stride, oldType);
  }

  /** Returns a type of blocks that each have a length, and a displacement in extents. */
  public static Datatype createIndexed(int[] blockLengths, int[] displacements, Datatype oldType)
      throws MPIException {
    return indexed(blockLengths, displacements, layoutOf(oldType).extent, oldType);
  }

  /** As {@link #createIndexed}, with the displacements in bytes. */
  public static Datatype createHIndexed(int[] blockLengths, int[] displacements, Datatype oldType)
      throws MPIException {
    return indexed(blockLengths, displacements, 1, oldType);
  }

  /**
   * As {@link #createHIndexed}, with a type for each block. The extent is padded as a C struct's
   * is.
   */
  public static Datatype createStruct(int[] blockLengths, int[] displacements, Datatype[] types)
      throws MPIException {
    return struct(blockLengths, displacements, types, Primitive.BYTE);
  }

  /** Returns a type with the same data, and a lower bound and an extent that are given in bytes. */
  public static Datatype createResized(Datatype oldType, int lb, int extent) throws MPIException {
    return new Datatype(layoutOf(oldType).resized(lb, extent), oldType.base);
  }

  private static Datatype vector(int count, int blockLength, long strideBytes, Datatype oldType) {
    Checks.notNegative(count, "the count", MPI.ERR_COUNT);
    Layout old = layoutOf(oldType);
    Layout.Builder blocks = new Layout.Builder();
    for (int i = 0; i < count; i++) {
      blocks.add(old, i * strideBytes, blockLength);
    }
    return new Datatype(blocks.build(), oldType.base);
  }

  private static Datatype indexed(int[] lengths, int[] displacements, long unit, Datatype oldType) {
    Checks.length(displacements.length, lengths.length, "the array of displacements");
    Layout old = layoutOf(oldType);
    Layout.Builder blocks = new Layout.Builder();
    for (int i = 0; i < lengths.length; i++) {
      blocks.add(old, displacements[i] * unit, lengths[i]);
    }
    return new Datatype(blocks.build(), oldType.base);
  }

  private static Datatype struct(
      int[] lengths, int[] displacements, Datatype[] types, Primitive unit) {
    Checks.length(displacements.length, lengths.length, "the array of displacements");
    Checks.length(types.length, lengths.length, "the array of datatypes");
    Layout.Builder blocks = new Layout.Builder();
    for (int i = 0; i < lengths.length; i++) {
      blocks.add(layoutOf(types[i]), (long) displacements[i] * unit.bytes, lengths[i]);
    }
    return new Datatype(blocks.build(), unit);
  }

  /** Returns the lower bound. */
  public int getLb() throws MPIException {
    return inUnits(layoutOf(this).lb, base);
  }

  /** Returns the distance from one item to the next. */
  public int getExtent() throws MPIException {
    return inUnits(layoutOf(this).extent, base);
  }

  /** Returns where the data starts. */
  public int getTrueLb() throws MPIException {
    return inUnits(layoutOf(this).trueLb, base);
  }

  /** Returns the distance from the start of the data to its end. */
  public int getTrueExtent() throws MPIException {
    return inUnits(layoutOf(this).trueUb - layoutOf(this).trueLb, base);
  }

  /** Returns the length of the data, without gaps. */
  public int getSize() throws MPIException {
    return inUnits(layoutOf(this).size, base);
  }

  private static int inUnits(long bytes, Primitive unit) {
    return Checks.toInt(bytes / unit.bytes, "the result");
  }

  /** Only checks that the type is not null. */
  public void commit() throws MPIException {
    layoutOf(this);
  }

  /** Makes this type null. Pending calls, and types that were built from it, are unaffected. */
  @Override
  public void free() throws MPIException {
    if (predefined) {
      throw new MPIException(MPI.ERR_TYPE, this + " is predefined, and cannot be freed");
    }
    layout = null;
  }

  /** Returns whether it was freed, or is {@link MPI#DATATYPE_NULL}. */
  public boolean isNull() {
    return layout == null;
  }

  /** As {@link #dup}. */
  @Override
  public Datatype clone() {
    return dup();
  }

  /** Returns a type with the same layout and attributes. */
  public Datatype dup() throws MPIException {
    Datatype copy = new Datatype(layoutOf(this), base);
    copy.attributes.copyFrom(attributes);
    return copy;
  }

  /** Sets a name, which error messages use. */
  public void setName(String name) throws MPIException {
    this.name = name;
  }

  /** Returns the name, which is empty at first except on the predefined types. */
  public String getName() throws MPIException {
    return name;
  }

  /** Returns a new key for attributes. */
  public static int createKeyval() throws MPIException {
    return Attributes.createKey();
  }

  /** Says that a key is no longer needed. Its attributes stay until they are deleted. */
  public static void freeKeyval(int keyval) throws MPIException {
    Attributes.checkKey(keyval);
  }

  /** Attaches a value, which duplicates of this type will share. */
  public void setAttr(int keyval, @Nullable Object value) throws MPIException {
    attributes.set(keyval, value);
  }

  /** Returns the value of a key, or null. */
  public @Nullable Object getAttr(int keyval) throws MPIException {
    return attributes.get(keyval);
  }

  /** Removes the value of a key. */
  public void deleteAttr(int keyval) throws MPIException {
    attributes.set(keyval, null);
  }

  @Override
  public String toString() {
    return name.isEmpty() ? "a derived datatype" : name;
  }

  /** Returns the unit of mpiJava's methods. */
  Primitive element() {
    return Objects.requireNonNullElse(layoutOf(this).primitive, base);
  }

  /** mpiJava's name for {@link #createContiguous}. */
  public static Datatype Contiguous(int count, Datatype oldType) throws MPIException {
    return createContiguous(count, oldType);
  }

  /** mpiJava's name for {@link #createVector}. */
  public static Datatype Vector(int count, int blockLength, int stride, Datatype oldType)
      throws MPIException {
    return createVector(count, blockLength, stride, oldType);
  }

  /** As {@link #Vector}, with the stride in elements. */
  public static Datatype Hvector(int count, int blockLength, int stride, Datatype oldType)
      throws MPIException {
    return vector(count, blockLength, (long) stride * oldType.element().bytes, oldType);
  }

  /** mpiJava's name for {@link #createIndexed}. */
  public static Datatype Indexed(int[] blockLengths, int[] displacements, Datatype oldType)
      throws MPIException {
    return createIndexed(blockLengths, displacements, oldType);
  }

  /** As {@link #Indexed}, with the displacements in elements. */
  public static Datatype Hindexed(int[] blockLengths, int[] displacements, Datatype oldType)
      throws MPIException {
    return indexed(blockLengths, displacements, oldType.element().bytes, oldType);
  }

  /**
   * As {@link #Hindexed}, with a type for each block. All have the same kind of element, except
   * {@link MPI#LB} and {@link MPI#UB}.
   */
  public static Datatype Struct(int[] blockLengths, int[] displacements, Datatype[] types)
      throws MPIException {
    Checks.length(types.length, blockLengths.length, "the array of datatypes");
    List<Primitive> kinds =
        Arrays.stream(types, 0, blockLengths.length)
            .filter(type -> layoutOf(type).size > 0)
            .map(Datatype::element)
            .distinct()
            .toList();
    if (kinds.size() > 1) {
      throw new MPIException(
          MPI.ERR_TYPE,
          "Struct takes one kind of element, but was given "
              + kinds
              + ": createStruct can mix them in a ByteBuffer");
    }
    return struct(
        blockLengths, displacements, types, kinds.isEmpty() ? Primitive.BYTE : kinds.getFirst());
  }

  /** Returns the lower bound, in elements. */
  public int Lb() throws MPIException {
    return inUnits(layoutOf(this).lb, element());
  }

  /** Returns the upper bound, in elements. */
  public int Ub() throws MPIException {
    return Lb() + Extent();
  }

  /** Returns the distance from one item to the next, in elements. */
  public int Extent() throws MPIException {
    return inUnits(layoutOf(this).extent, element());
  }

  /** Returns the number of elements in an item. */
  public int Size() throws MPIException {
    return inUnits(layoutOf(this).size, element());
  }

  /** mpiJava's name for {@link #commit}. */
  public void Commit() throws MPIException {
    commit();
  }
}
