package io.ccl.stress.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.ccl.spi.RankTransport.Shortcut;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZI_Result;

/** Once a rank has closed in the middle of a shared sum, no write of its peer's reaches it. */
@JCStressTest
@Outcome(id = "false, 8", expect = ACCEPTABLE, desc = "The peer waits, and wrote nothing late")
@Outcome(expect = FORBIDDEN, desc = "The peer wrote after the close, or took half a sum as done")
@State
public class ShareRevocation {
  private final LinkPair pair = LinkPair.share();

  public ShareRevocation() {
    pair.lower().trySum();
  }

  @Actor
  public void closer() {
    pair.lower().close();
    pair.lower().write(8);
  }

  @Actor
  public void peer(ZI_Result r) {
    r.r1 = pair.higher().trySum() == Shortcut.DONE;
  }

  @Arbiter
  public void afterwards(ZI_Result r) {
    r.r2 = pair.lower().read();
  }
}
