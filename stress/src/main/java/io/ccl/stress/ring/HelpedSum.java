package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.ccl.spi.RankTransport.Shortcut;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** Whichever end claims the second half of a lent buffer adds it once, before either is done. */
@JCStressTest
@Outcome(
    id = "3, 9",
    expect = ACCEPTABLE,
    desc = "The receiver got the sum and kept its next value")
@Outcome(expect = FORBIDDEN, desc = "A half was added twice, never, or late")
@State
public class HelpedSum {
  private final LinkPair pair = LinkPair.loan();

  public HelpedSum() {
    pair.higher().write(2);
    pair.lower().send(1);
  }

  @Actor
  public void sender() {
    while (!pair.lower().trySend(1)) {
      Thread.onSpinWait();
    }
    pair.lower().write(8);
  }

  @Actor
  public void receiver(II_Result r) {
    while (pair.higher().trySumWithHelp(1) == Shortcut.WAITING) {
      Thread.onSpinWait();
    }
    r.r1 = pair.higher().read();
    pair.higher().write(9);
  }

  @Arbiter
  public void afterwards(II_Result r) {
    r.r2 = pair.higher().read();
  }
}
