package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** A writer that closes may overwrite what it lent, and the reader accepts none of that. */
@JCStressTest
@Outcome(id = "0", expect = ACCEPTABLE, desc = "The loan was taken back in time")
@Outcome(id = "1", expect = ACCEPTABLE, desc = "The reader had finished")
@Outcome(expect = FORBIDDEN, desc = "The reader accepted overwritten memory")
@State
public class Revocation {
  private final LinkPair pair = LinkPair.loan();
  private final int lent = pair.lower().fill();

  @Actor
  public void writer() {
    pair.lower().close();
    pair.lower().write(lent + 1);
  }

  @Actor
  public void reader(I_Result r) {
    r.r1 = pair.higher().receive();
  }
}
