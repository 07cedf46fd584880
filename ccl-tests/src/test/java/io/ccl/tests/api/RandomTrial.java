package io.ccl.tests.api;

import io.ccl.Communicator;
import java.util.function.Consumer;

/** The random trials, each of which checks some calls against a sequential oracle on every rank. */
enum RandomTrial {
  GATHERS(context -> VariableCountTrials.gathers(context, context.type())),
  SCATTERS(context -> VariableCountTrials.scatters(context, context.type())),
  REDUCE_SCATTER(context -> VariableCountTrials.reduceScatter(context, context.type())),
  ALL_TO_ALL(context -> VariableCountTrials.allToAll(context, context.type())),
  BYTES(VariableCountTrials::bytes),
  SCALARS(ReductionTrials::scalars),
  LOCATION(context -> ReductionTrials.location(context, context.type())),
  BUCKETED(context -> ReductionTrials.bucketed(context, context.type())),
  SHARDED(context -> ReductionTrials.sharded(context, context.type())),
  REDUCER(context -> ReductionTrials.reducer(context, context.type())),
  USER_OPERATOR(ReductionTrials::userOperator),
  SCALED_SUM(context -> ReductionTrials.scaledSum(context, context.floatType())),
  COMPRESSED(context -> CompressionTrials.exact(context, context.floatType())),
  CONSERVATION(CompressionTrials::conservation),
  COMPRESSED_SHARDS(context -> ShardCompressionTrials.exact(context, context.floatType())),
  EXPERTS(context -> ExpertTrials.roundTrip(context, context.type(), context.floatType())),
  MESSAGES(context -> MessageTrials.allPairs(context, context.type())),
  RING(context -> MessageTrials.ring(context, context.type())),
  ASYNC_ORDER(MessageTrials::asyncOrder),
  GROUPS(MessageTrials::groups),
  /** Holds in reproducible mode only. */
  LEFT_FOLD(context -> ReductionTrials.leftFold(context, context.floatType()));

  @SuppressWarnings("ImmutableEnumChecker") // The lambdas have no state.
  private final Consumer<TrialContext> body;

  RandomTrial(Consumer<TrialContext> body) {
    this.body = body;
  }

  void run(Communicator world, long seed) {
    try {
      TrialContext context = new TrialContext(world, seed);
      body.accept(context);
      context.finish();
    } catch (RuntimeException | AssertionError e) {
      throw new AssertionError(this + " with seed " + seed + " on " + world + ": " + e, e);
    }
  }
}
