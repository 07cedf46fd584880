package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;

/** A slot returns with the peer's reply, and neither end writes it while the other owns it. */
@JCStressTest
@Outcome(
    id = {"0, 0", "0, 3"},
    expect = ACCEPTABLE,
    desc = "The question had not arrived")
@Outcome(
    id = {"1, 0", "1, 3"},
    expect = ACCEPTABLE,
    desc = "The answer used the question's slot")
@Outcome(expect = FORBIDDEN, desc = "Two ends used one slot")
@State
public class SlotTrade {
  private final LinkPair pair = LinkPair.slot();

  @Actor
  public void asker(II_Result r) {
    pair.lower().send(1);
    pair.lower().send(2);
    r.r2 = pair.lower().receive();
    pair.lower().send(4);
  }

  @Actor
  public void answerer(II_Result r) {
    r.r1 = pair.higher().receive();
    pair.higher().send(3);
  }
}
