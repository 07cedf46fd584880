package mpi;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A datatype's type map, flattened: where the bytes of one item lie, and which elements they hold.
 * All figures are in bytes. It is immutable, so a call keeps its layout if the datatype is freed.
 */
final class Layout {
  /** Each block takes 16 bytes of heap. */
  private static final int MOST_BLOCKS = 1 << 26;

  /** A run of items of an older layout, in the order in which they are packed. */
  record Part(Layout layout, long count) {}

  /** Copies one block between a buffer and the packed form. */
  interface BlockCopier {
    void copy(long bufferOffset, long packedOffset, int length);
  }

  final long size;
  final long elements;
  final long lb;
  final long extent;
  final long trueLb;
  final long trueUb;

  /** The kind of all elements, or null if there are several kinds or no elements. */
  final @Nullable Primitive primitive;

  /** Whether the elements are the real and imaginary parts of complex numbers. */
  final boolean complex;

  /** Empty for a single element. */
  final List<Part> parts;

  private final long[] starts;
  private final long[] lengths;
  private final int alignment;
  // A bound that was set by a marker or by resizing overrides those of the data in later types.
  private final boolean lbIsSet;
  private final boolean ubIsSet;

  private Layout(Builder from) {
    size = from.size;
    elements = from.elements;
    primitive = from.primitive;
    complex = from.complex;
    parts = List.copyOf(from.parts);
    starts = Arrays.copyOf(from.starts, from.blocks);
    lengths = Arrays.copyOf(from.lengths, from.blocks);
    alignment = from.alignment;
    lbIsSet = from.lbIsSet;
    ubIsSet = from.ubIsSet;
    trueLb = size == 0 ? 0 : from.trueLb;
    trueUb = size == 0 ? 0 : from.trueUb;
    boolean empty = size == 0 && !lbIsSet && !ubIsSet;
    lb = empty ? 0 : from.lb;
    long span = empty ? 0 : from.ub - lb;
    extent = ubIsSet ? span : span + Math.floorMod(-span, alignment);
  }

  static Layout of(Primitive primitive) {
    Builder one = new Builder();
    one.addBlock(0, primitive.bytes);
    one.size = primitive.bytes;
    one.elements = 1;
    one.primitive = primitive;
    one.alignment = primitive.bytes;
    one.lb = 0;
    one.ub = primitive.bytes;
    one.trueLb = 0;
    one.trueUb = primitive.bytes;
    return one.build();
  }

  static Layout complex(Layout real) {
    Builder pair = new Builder().add(real, 0, 2);
    pair.complex = true;
    return pair.build();
  }

  /** Returns the layout of {@code MPI.LB} or {@code MPI.UB}. */
  static Layout marker(boolean upper) {
    Builder marker = new Builder();
    marker.lb = 0;
    marker.ub = 0;
    marker.lbIsSet = !upper;
    marker.ubIsSet = upper;
    return marker.build();
  }

  Layout resized(long newLb, long newExtent) {
    Builder resized = new Builder().add(this, 0, 1);
    resized.lb = newLb;
    resized.ub = newLb + newExtent;
    resized.lbIsSet = true;
    resized.ubIsSet = true;
    return resized.build();
  }

  boolean holdsObjects() {
    return primitive == Primitive.OBJECT;
  }

  /** Returns whether that many items lie in a buffer as they do when packed. */
  boolean isContiguous(long count) {
    return size == 0 || count == 0 || (starts.length == 1 && (count == 1 || size == extent));
  }

  /** Returns the offset of the lowest byte that {@code count} items use, which is 1 or more. */
  long low(long count) {
    return trueLb + Math.min(0, Math.multiplyExact(count - 1, extent));
  }

  /** Returns the offset after the highest byte that {@code count} items use. */
  long high(long count) {
    return trueUb + Math.max(0, Math.multiplyExact(count - 1, extent));
  }

  /** Visits the blocks that hold the first {@code bytes} of packed data, over successive items. */
  void forEachBlock(long origin, long bytes, BlockCopier copier) {
    boolean dense = starts.length == 1 && size == extent;
    long packed = 0;
    for (long item = origin; packed < bytes; item += extent) {
      for (int block = 0; block < starts.length && packed < bytes; block++) {
        long at = item + starts[block];
        long end = dense ? bytes : Math.min(bytes, packed + lengths[block]);
        while (packed < end) {
          int length = (int) Math.min(end - packed, 1 << 30);
          copier.copy(at, packed, length);
          at += length;
          packed += length;
        }
      }
    }
  }

  /** Returns how many elements fill that many packed bytes, or -1 if they end inside one. */
  long elementsIn(long bytes) {
    if (size == 0) {
      return bytes == 0 ? 0 : -1;
    }
    long found = bytes / size * elements;
    long rest = bytes % size;
    for (Part part : parts) {
      long partBytes = part.count * part.layout.size;
      if (rest < partBytes) {
        long inPart = part.layout.elementsIn(rest);
        return inPart < 0 ? -1 : found + inPart;
      }
      found += part.count * part.layout.elements;
      rest -= partBytes;
    }
    return rest == 0 ? found : -1;
  }

  /** Returns how many packed bytes that many elements fill. */
  long bytesOf(long count) {
    if (elements == 0) {
      return 0;
    }
    long bytes = count / elements * size;
    long rest = count % elements;
    for (Part part : parts) {
      long taken = Math.min(rest, part.count * part.layout.elements);
      bytes += part.layout.bytesOf(taken);
      rest -= taken;
    }
    return bytes;
  }

  /** Makes a layout from runs of older ones. */
  static final class Builder {
    private final List<Part> parts = new ArrayList<>();
    private long[] starts = new long[1];
    private long[] lengths = new long[1];
    private int blocks;
    private long size;
    private long elements;
    private @Nullable Primitive primitive;
    private boolean complex;
    private int alignment = 1;
    private long lb = Long.MAX_VALUE;
    private long ub = Long.MIN_VALUE;
    private long trueLb = Long.MAX_VALUE;
    private long trueUb = Long.MIN_VALUE;
    private boolean lbIsSet;
    private boolean ubIsSet;

    /** Appends {@code count} items, each one extent after the last. */
    Builder add(Layout old, long displacement, long count) {
      Checks.notNegative(count, "a block length", MPI.ERR_ARG);
      if (count == 0 || (old.size == 0 && !old.lbIsSet && !old.ubIsSet)) {
        return this;
      }
      try {
        addBounds(old, displacement, Math.multiplyExact(count - 1, old.extent));
        if (old.size > 0) {
          addElements(old, count);
          addBlocks(old, displacement, count);
        }
      } catch (ArithmeticException e) {
        throw new MPIException(MPI.ERR_TYPE, "the datatype would span more than 2^63 bytes", e);
      }
      return this;
    }

    Layout build() {
      return new Layout(this);
    }

    private void addBounds(Layout old, long displacement, long lastItem) {
      long low = Math.addExact(displacement + old.lb, Math.min(0, lastItem));
      long high = Math.addExact(displacement + old.lb + old.extent, Math.max(0, lastItem));
      if (old.lbIsSet == lbIsSet) {
        lb = Math.min(lb, low);
      } else if (old.lbIsSet) {
        lb = low;
        lbIsSet = true;
      }
      if (old.ubIsSet == ubIsSet) {
        ub = Math.max(ub, high);
      } else if (old.ubIsSet) {
        ub = high;
        ubIsSet = true;
      }
    }

    @SuppressWarnings("ReferenceEquality")
    private void addElements(Layout old, long count) {
      if (size > 0 && old.holdsObjects() != (primitive == Primitive.OBJECT)) {
        throw new MPIException(MPI.ERR_TYPE, "a datatype cannot mix MPI.OBJECT with other types");
      }
      primitive = size == 0 || primitive == old.primitive ? old.primitive : null;
      complex = old.complex && (size == 0 || complex);
      size = Math.addExact(size, Math.multiplyExact(count, old.size));
      elements += count * old.elements;
      alignment = Math.max(alignment, old.alignment);
      long earlier =
          !parts.isEmpty() && parts.getLast().layout == old ? parts.removeLast().count : 0;
      parts.add(new Part(old, earlier + count));
    }

    private void addBlocks(Layout old, long displacement, long count) {
      trueLb = Math.min(trueLb, displacement + old.low(count));
      trueUb = Math.max(trueUb, displacement + old.high(count));
      if (old.isContiguous(count)) {
        addBlock(displacement + old.trueLb, count * old.size);
        return;
      }
      checkBlocks(blocks + count * old.starts.length);
      for (long item = 0; item < count; item++) {
        for (int block = 0; block < old.starts.length; block++) {
          addBlock(displacement + item * old.extent + old.starts[block], old.lengths[block]);
        }
      }
    }

    private void addBlock(long start, long length) {
      if (blocks > 0 && starts[blocks - 1] + lengths[blocks - 1] == start) {
        lengths[blocks - 1] += length;
        return;
      }
      if (blocks == starts.length) {
        checkBlocks(blocks + 1L);
        starts = Arrays.copyOf(starts, 2 * blocks);
        lengths = Arrays.copyOf(lengths, 2 * blocks);
      }
      starts[blocks] = start;
      lengths[blocks++] = length;
    }

    private static void checkBlocks(long count) {
      if (count > MOST_BLOCKS) {
        throw new MPIException(
            MPI.ERR_TYPE,
            "a datatype may have at most 2^26 separate blocks: make a smaller one, and pass a"
                + " larger count with it");
      }
    }
  }
}
