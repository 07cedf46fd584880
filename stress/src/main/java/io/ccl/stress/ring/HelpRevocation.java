package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** Once a receiver has closed, a sender that was helping it no longer writes to its buffer. */
@JCStressTest
@Outcome(id = "9", expect = ACCEPTABLE, desc = "The receiver kept what it wrote after closing")
@Outcome(expect = FORBIDDEN, desc = "The sender wrote after the close")
@State
public class HelpRevocation {
  private final LinkPair pair = LinkPair.loan();

  public HelpRevocation() {
    pair.lower().send(1);
  }

  @Actor
  public void sender() {
    pair.lower().trySend(1);
  }

  @Actor
  public void receiver() {
    pair.higher().trySumWithHelp(1);
    pair.higher().close();
    pair.higher().write(9);
  }

  @Arbiter
  public void afterwards(I_Result r) {
    r.r1 = pair.higher().read();
  }
}
