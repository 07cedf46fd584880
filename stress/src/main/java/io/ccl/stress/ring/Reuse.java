package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressMeta;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZI_Result;

/** A writer with no room overwrites nothing until the reader has finished with it. */
@Outcome(id = "false, 1", expect = ACCEPTABLE, desc = "The writer found no room")
@Outcome(id = "true, 1", expect = ACCEPTABLE, desc = "The writer came after the reader")
@Outcome(expect = FORBIDDEN, desc = "The first message was lost or overwritten")
public final class Reuse {
  private Reuse() {}

  @JCStressTest
  @JCStressMeta(Reuse.class)
  @State
  public static class Cell {
    private final LinkPair pair = LinkPair.inline();
    private final int next = pair.lower().fill();

    @Actor
    public void writer(ZI_Result r) {
      r.r1 = pair.lower().trySend(next);
    }

    @Actor
    public void reader(ZI_Result r) {
      r.r2 = pair.higher().receive();
      // A reader reports its progress every eighth cell.
      for (int k = 2; k <= 8; k++) {
        r.r2 = pair.higher().receive() == k ? r.r2 : LinkEnd.TORN;
      }
    }
  }

  @JCStressTest
  @JCStressMeta(Reuse.class)
  @State
  public static class Bulk {
    private final LinkPair pair = LinkPair.bulk();
    private final int next = pair.lower().fill();

    @Actor
    public void writer(ZI_Result r) {
      r.r1 = pair.lower().trySend(next);
    }

    @Actor
    public void reader(ZI_Result r) {
      r.r2 = pair.higher().receive();
    }
  }

  @JCStressTest
  @JCStressMeta(Reuse.class)
  @State
  public static class Loan {
    private final LinkPair pair = LinkPair.loan();
    private final int lent = pair.lower().fill();

    @Actor
    public void writer(ZI_Result r) {
      r.r1 = pair.lower().trySend(lent);
      if (r.r1) {
        pair.lower().write(lent + 1);
      }
    }

    @Actor
    public void reader(ZI_Result r) {
      r.r2 = pair.higher().receive();
    }
  }
}
