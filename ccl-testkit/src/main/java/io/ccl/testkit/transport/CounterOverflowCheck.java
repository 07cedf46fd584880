package io.ccl.testkit.transport;

import io.ccl.spi.Lane;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.RuleRunner;
import java.util.function.LongToIntFunction;

/**
 * Sends enough through each lane to overflow a counter of frames or of bytes that is too narrow.
 * The sender keeps the lane full, so its counter wraps while the receiver's has not.
 */
final class CounterOverflowCheck {
  private static final int SHORT_OFFERS_PER_STEP = 1000;
  private static final int LONG_OFFERS_PER_STEP = 50;

  private final BareBackend bare;
  private final ByteStream stream;

  private CounterOverflowCheck(BareBackend bare, Lane lane) {
    this.bare = bare;
    this.stream =
        new ByteStream(bare.transports(), lane, "has a counter of frames or bytes overflowed?");
  }

  static void check(RuleRunner runner) {
    long offers = runner.profile().pick(1 << 16, 1 << 20) + 4000L;
    long bytes = (1L << runner.profile().pick(24, 32)) * 33 / 32;
    for (Lane lane : Lane.values()) {
      CounterOverflowCheck run =
          new CounterOverflowCheck(runner.openRanks().bareBackend(runner.ranks(2, 3)), lane);
      while (run.stream.offers() < offers) {
        run.step(SHORT_OFFERS_PER_STEP, number -> 1 + (int) (number % 61));
      }
      while (run.stream.offered() < bytes) {
        run.step(LONG_OFFERS_PER_STEP, number -> ByteStream.MAX_OFFER - (int) (number % 61));
      }
    }
  }

  /**
   * Sends a batch of offers. Each batch has its own deadline, so that a slow transport passes too.
   */
  private void step(int offers, LongToIntFunction length) {
    long last = stream.offers() + offers;
    bare.threads()
        .onOneThread(
            () ->
                Polling.until(
                    bare.waitLimit(),
                    () -> move(last, length),
                    () -> "the transports are stuck: " + stream));
  }

  /**
   * Sends and receives while that makes progress, and returns whether all offers up to {@code last}
   * have arrived.
   */
  private boolean move(long last, LongToIntFunction length) {
    boolean flushed;
    long before;
    do {
      do {
        if (stream.isSent() && stream.offers() < last) {
          stream.offer(length.applyAsInt(stream.offers()));
        }
      } while (stream.send());
      flushed = stream.flush();
      before = stream.received();
      while (stream.received() < stream.offered() && stream.receive()) {}
    } while (stream.received() > before);
    return stream.offers() == last
        && stream.isSent()
        && flushed
        && stream.received() == stream.offered();
  }
}
