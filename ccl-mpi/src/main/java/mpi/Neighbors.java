package mpi;

import io.ccl.MessageSelector;
import java.util.ArrayList;
import java.util.List;

/** A rank's neighbours in a topology, and the messages of a neighbour collective. */
final class Neighbors {
  final int[] sources;
  final int[] destinations;
  private final boolean cartesian;

  /** A Cartesian rank has two for each dimension, the lower first, and some may be PROC_NULL. */
  Neighbors(int[] sources, int[] destinations, boolean cartesian) {
    this.sources = sources;
    this.destinations = destinations;
    this.cartesian = cartesian;
  }

  /** Sends {@code in[i]} to destination i, and receives {@code out[i]} from source i. */
  Operation exchange(Context context, List<Region> in, List<Region> out) {
    try {
      for (List<Region> blocks : List.of(in, out)) {
        for (Region block : blocks) {
          if (block.layout().holdsObjects()) {
            throw new MPIException(MPI.ERR_TYPE, "a neighbour collective cannot take MPI.OBJECT");
          }
        }
      }
      // In a periodic dimension of one or two ranks both neighbours are the same rank, so the tag
      // tells the direction: what is sent upward arrives from below.
      List<Operation> parts = new ArrayList<>();
      for (int i = 0; i < sources.length; i++) {
        if (sources[i] != MPI.PROC_NULL) {
          long tag = Tags.internal(cartesian ? i ^ 1 : 0);
          parts.add(Receives.start(context, out.get(i), MessageSelector.of(sources[i], tag)));
        }
      }
      for (int i = 0; i < destinations.length; i++) {
        if (destinations[i] != MPI.PROC_NULL) {
          long tag = Tags.internal(cartesian ? i : 0);
          parts.add(
              Sends.startTagged(context, in.get(i), destinations[i], tag, Sends.Mode.STANDARD));
        }
      }
      return Operation.allOf(context, parts);
    } catch (RuntimeException e) {
      throw context.raise(e);
    }
  }
}
