package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressMeta;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/** A reader sees all of a message, with its stamp, or none of it. */
@Outcome(id = "0", expect = ACCEPTABLE, desc = "Nothing yet")
@Outcome(id = "1", expect = ACCEPTABLE, desc = "The whole message")
@Outcome(expect = FORBIDDEN, desc = "The header came before its stamp or payload")
public final class Publication {
  private Publication() {}

  @JCStressTest
  @JCStressMeta(Publication.class)
  @State
  public static class Inline {
    private final LinkPair pair = LinkPair.inline();

    @Actor
    public void writer() {
      pair.lower().send(1);
    }

    @Actor
    public void reader(I_Result r) {
      r.r1 = pair.higher().receive();
    }
  }

  @JCStressTest
  @JCStressMeta(Publication.class)
  @State
  public static class Bulk {
    private final LinkPair pair = LinkPair.bulk();

    @Actor
    public void writer() {
      pair.lower().send(1);
    }

    @Actor
    public void reader(I_Result r) {
      r.r1 = pair.higher().receive();
    }
  }

  @JCStressTest
  @JCStressMeta(Publication.class)
  @State
  public static class Slot {
    private final LinkPair pair = LinkPair.slot();

    @Actor
    public void writer() {
      pair.lower().send(1);
    }

    @Actor
    public void reader(I_Result r) {
      r.r1 = pair.higher().receive();
    }
  }

  @JCStressTest
  @JCStressMeta(Publication.class)
  @State
  public static class Loan {
    private final LinkPair pair = LinkPair.loan();

    @Actor
    public void writer() {
      pair.lower().send(1);
    }

    @Actor
    public void reader(I_Result r) {
      r.r1 = pair.higher().receive();
    }
  }
}
