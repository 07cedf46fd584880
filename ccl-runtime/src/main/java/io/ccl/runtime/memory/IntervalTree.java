package io.ccl.runtime.memory;

import io.ccl.internal.Buffer;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The byte ranges of buffers, which may overlap, in a treap ordered by their start. Each node knows
 * the highest end in its subtree, so finding an overlap takes logarithmic time however many ranges
 * are equal. Only making a node allocates.
 */
final class IntervalTree {
  /** A buffer's range, from {@code start} up to but not including {@code end}. */
  static final class Node {
    final Buffer<?> buffer;
    final boolean written;
    @Nullable Node nextOfOwner;
    private final Reservation owner;
    private final long start;
    private final long end;
    // Orders ranges of equal start. It is 0 until the node is added.
    private long id;
    private int priority;
    private long highestEnd;
    private @Nullable Node left;
    private @Nullable Node right;

    Node(Buffer<?> buffer, boolean written, Reservation owner) {
      this.buffer = buffer;
      this.written = written;
      this.owner = owner;
      this.start = start(buffer);
      this.end = start + buffer.bytes();
      this.highestEnd = end;
    }

    private boolean precedes(Node other) {
      return start < other.start || (start == other.start && id < other.id);
    }

    private Node updated() {
      highestEnd = Math.max(end, Math.max(highestEnd(left), highestEnd(right)));
      return this;
    }
  }

  private @Nullable Node root;

  boolean isEmpty() {
    return root == null;
  }

  /** The id is positive, and differs from that of every other node. */
  void add(Node node, long id) {
    node.id = id;
    node.priority = ThreadLocalRandom.current().nextInt();
    root = add(root, node);
  }

  /** Does nothing if the node was never added. */
  void remove(Node node) {
    root = remove(root, node);
  }

  /** Returns whether a range overlaps a buffer, apart from those of calls that this thread runs. */
  boolean overlaps(Buffer<?> buffer) {
    long start = start(buffer);
    return overlaps(root, buffer, start, start + buffer.bytes());
  }

  /**
   * Positions in every array start at 0. Moving each memory space by its hash keeps different
   * arrays apart in the tree, and a search compares the spaces themselves in case two collide.
   */
  private static long start(Buffer<?> buffer) {
    long base = (System.identityHashCode(buffer.memory().space()) & 0x3ff_ffffL) << 35;
    return base + buffer.memory().position() + buffer.offset();
  }

  @SuppressWarnings("ReferenceEquality")
  private static boolean overlaps(@Nullable Node tree, Buffer<?> buffer, long start, long end) {
    if (tree == null || tree.highestEnd <= start) {
      return false;
    }
    if (tree.start >= end) {
      return overlaps(tree.left, buffer, start, end);
    }
    return (Math.max(tree.start, start) < Math.min(tree.end, end)
            && tree.buffer.memory().space() == buffer.memory().space()
            && !tree.owner.isRunningHere())
        || overlaps(tree.left, buffer, start, end)
        || overlaps(tree.right, buffer, start, end);
  }

  private static Node add(@Nullable Node tree, Node node) {
    if (tree == null) {
      return node;
    }
    boolean toLeft = node.precedes(tree);
    Node child = add(toLeft ? tree.left : tree.right, node);
    boolean rotates = child.priority > tree.priority;
    if (toLeft) {
      tree.left = rotates ? child.right : child;
      child.right = rotates ? tree : child.right;
    } else {
      tree.right = rotates ? child.left : child;
      child.left = rotates ? tree : child.left;
    }
    tree.updated();
    return rotates ? child.updated() : tree;
  }

  private static @Nullable Node remove(@Nullable Node tree, Node node) {
    if (tree == null) {
      return null;
    }
    if (tree.id == node.id) {
      return join(tree.left, tree.right);
    }
    if (node.precedes(tree)) {
      tree.left = remove(tree.left, node);
    } else {
      tree.right = remove(tree.right, node);
    }
    return tree.updated();
  }

  /** Joins two trees, all of the first of which precedes all of the second. */
  private static @Nullable Node join(@Nullable Node low, @Nullable Node high) {
    if (low == null || high == null) {
      return low == null ? high : low;
    }
    if (low.priority > high.priority) {
      low.right = join(low.right, high);
      return low.updated();
    }
    high.left = join(low, high.left);
    return high.updated();
  }

  private static long highestEnd(@Nullable Node tree) {
    return tree == null ? Long.MIN_VALUE : tree.highestEnd;
  }
}
