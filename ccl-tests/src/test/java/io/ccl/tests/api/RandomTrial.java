package io.ccl.tests.api;

import io.ccl.Communicator;
import java.util.function.Consumer;

/** The random trials, each of which checks some calls against a sequential oracle on every rank. */
enum RandomTrial {
  GATHERS(draw -> CountTrials.gathers(draw, draw.type())),
  SCATTERS(draw -> CountTrials.scatters(draw, draw.type())),
  REDUCE_SCATTER(draw -> CountTrials.reduceScatter(draw, draw.type())),
  ALL_TO_ALL(draw -> CountTrials.allToAll(draw, draw.type())),
  BYTES(CountTrials::bytes),
  SCALARS(ReductionTrials::scalars),
  LOCATION(draw -> ReductionTrials.location(draw, draw.type())),
  BUCKETED(draw -> ReductionTrials.bucketed(draw, draw.type())),
  SHARDED(draw -> ReductionTrials.sharded(draw, draw.type())),
  REDUCER(draw -> ReductionTrials.reducer(draw, draw.type())),
  USER_OPERATOR(ReductionTrials::userOperator),
  SCALED_SUM(draw -> ReductionTrials.scaledSum(draw, draw.floatType())),
  COMPRESSED(draw -> CompressionTrials.exact(draw, draw.floatType())),
  CONSERVATION(CompressionTrials::conservation),
  MESSAGES(draw -> MessageTrials.allPairs(draw, draw.type())),
  RING(draw -> MessageTrials.ring(draw, draw.type())),
  ASYNC_ORDER(MessageTrials::asyncOrder),
  GROUPS(MessageTrials::groups),
  /** Holds in reproducible mode only. */
  LEFT_FOLD(draw -> ReductionTrials.leftFold(draw, draw.floatType()));

  @SuppressWarnings("ImmutableEnumChecker") // The lambdas have no state.
  private final Consumer<Draw> body;

  RandomTrial(Consumer<Draw> body) {
    this.body = body;
  }

  void run(Communicator world, long seed) {
    try {
      Draw draw = new Draw(world, seed);
      body.accept(draw);
      draw.finish();
    } catch (RuntimeException | AssertionError e) {
      throw new AssertionError(this + " with seed " + seed + " on " + world + ": " + e, e);
    }
  }
}
