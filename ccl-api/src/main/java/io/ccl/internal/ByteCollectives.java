package io.ccl.internal;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The steps of a collective on objects: each moves byte arrays whose lengths only their senders
 * know. All ranks take the same steps in the same order. A step checks every length against the
 * call's limit before it allocates, and returns new arrays.
 */
public interface ByteCollectives {
  /** Stands for no destination, no source or no root. */
  int NO_RANK = -1;

  /** Returns the root's data. Other ranks pass null. */
  byte[] broadcast(byte @Nullable [] data, int root);

  /** Returns every rank's data. */
  List<byte[]> allGather(byte[] data);

  /** Returns every rank's data on the root, and an empty list elsewhere. */
  List<byte[]> gather(byte[] data, int root);

  /** Returns this rank's element of the root's list. Other ranks pass an empty list. */
  byte[] scatter(List<byte[]> blocks, int root);

  /** Sends element j to rank j, and returns what each rank sent here. */
  List<byte[]> allToAll(List<byte[]> blocks);

  /**
   * Sends to one rank and receives from one, as one round of a tree does. A rank that takes no part
   * in the round passes {@link #NO_RANK} for both, and gets an empty array.
   */
  byte[] sendReceive(byte[] data, int destination, int source);
}
