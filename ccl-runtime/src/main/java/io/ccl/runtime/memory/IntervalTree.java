package io.ccl.runtime.memory;

import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Ranges that may overlap, in a treap ordered by their start. Each node knows the highest end below
 * it, so finding an overlap takes logarithmic time however many ranges are equal. Only making a
 * node allocates.
 */
final class IntervalTree {
  /** A range, from {@code start} up to but not including {@code end}. */
  static final class Node {
    private final long start;
    private final long end;
    private final long id;
    private final Reservation owner;
    private final int priority = ThreadLocalRandom.current().nextInt();
    private long highestEnd;
    private @Nullable Node left;
    private @Nullable Node right;

    /** The id tells ranges of equal start apart. */
    Node(long start, long end, long id, Reservation owner) {
      this.start = start;
      this.end = end;
      this.id = id;
      this.owner = owner;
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

  void add(Node node) {
    root = add(root, node);
  }

  void remove(Node node) {
    root = remove(root, node);
  }

  /** Returns whether a range overlaps this one, apart from those of calls that this thread runs. */
  boolean overlaps(long start, long end) {
    return overlaps(root, start, end);
  }

  private static boolean overlaps(@Nullable Node tree, long start, long end) {
    if (tree == null || tree.highestEnd <= start) {
      return false;
    }
    if (tree.start >= end) {
      return overlaps(tree.left, start, end);
    }
    return (tree.end > start && !tree.owner.isRunningHere())
        || overlaps(tree.left, start, end)
        || overlaps(tree.right, start, end);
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
