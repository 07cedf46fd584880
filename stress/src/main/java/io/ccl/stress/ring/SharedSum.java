package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.ccl.spi.RankTransport.Shortcut;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.IIII_Result;

/** When a two-rank in-place sum is done, the buffer holds it and the peer no longer touches it. */
@JCStressTest
@Outcome(
    id = "3, 3, 8, 9",
    expect = ACCEPTABLE,
    desc = "Both got the sum and kept their next value")
@Outcome(expect = FORBIDDEN, desc = "An end was done while its peer still read or wrote")
@State
public class SharedSum {
  private final LinkPair pair = LinkPair.share();

  @Actor
  public void lower(IIII_Result r) {
    r.r1 = sum(pair.lower(), 8);
  }

  @Actor
  public void higher(IIII_Result r) {
    r.r2 = sum(pair.higher(), 9);
  }

  @Arbiter
  public void afterwards(IIII_Result r) {
    r.r3 = pair.lower().read();
    r.r4 = pair.higher().read();
  }

  private static int sum(LinkEnd end, int next) {
    while (end.trySum() == Shortcut.WAITING) {
      Thread.onSpinWait();
    }
    int sum = end.read();
    end.write(next);
    return sum;
  }
}
