package io.ccl.stress.rank;

import io.ccl.ClaimedMessage;
import io.ccl.Communicator;
import io.ccl.DeviceBuffer;
import io.ccl.MessageSelector;
import io.ccl.Request;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Makes and checks the calls that are no plain collectives: probes, cancelling and replicas. */
final class CheckedServices {
  private static final int MOST_ELEMENTS = 30_000;

  private CheckedServices() {}

  /** All ranks pass the same seed. */
  static void run(Communicator world, int seed) {
    int left = Math.floorMod(world.rank() - 1, world.size());
    // All earlier messages have been received once all ranks have made this collective.
    if (world.membership().pendingChanges().any()) {
      throw new AssertionError("a change is pending, though nobody joins or leaves");
    }
    Request never = world.async().receive(DeviceBuffer.wrap(new int[1]), left, ~(long) seed);
    Request send =
        world
            .messages()
            .async()
            .sendSynchronous(
                DeviceBuffer.wrap(values(seed + world.rank())),
                (world.rank() + 1) % world.size(),
                seed);
    ClaimedMessage message = world.messages().claim(MessageSelector.anyTag(left));
    int[] received = new int[(int) message.count()];
    world.messages().receive(DeviceBuffer.wrap(received), message.selector());
    List.of(never, send).get(Request.awaitAny(List.of(never, send))).await();
    if (!never.cancel()) {
      never.await();
    }
    if (message.tag() != seed
        || !Arrays.equals(received, values(seed + left))
        || !never.isCancelled()) {
      throw new AssertionError("a claimed message, or a cancelled receive, is wrong");
    }
    world.checkReplicas(List.of(DeviceBuffer.wrap(values(seed))));
  }

  private static int[] values(int seed) {
    Random random = new Random(seed);
    return random.ints(random.nextInt(MOST_ELEMENTS)).toArray();
  }
}
