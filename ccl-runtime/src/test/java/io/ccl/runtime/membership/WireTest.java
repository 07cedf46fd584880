package io.ccl.runtime.membership;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.runtime.net.ControlCodec;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.FailureCause;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.trace.CallRecord;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class WireTest {
  private final SessionEnd caller = new SessionEnd(true, "token", 1);
  private final SessionEnd answerer = new SessionEnd(false, "token", 2);

  @Property(seed = "1", tries = 300, edgeCases = EdgeCasesMode.NONE)
  void theMacIsTheJdks(
      @ForAll @Size(min = 1, max = 150) byte[] key, @ForAll byte[] head, @ForAll byte[] tail)
      throws Exception {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    mac.update(head);
    assertArrayEquals(mac.doFinal(tail), Hmac.hmac(key, head, tail));
  }

  @Property(seed = "2", tries = 500)
  void parsersRefuseJunkInTheirDeclaredWay(@ForAll byte[] input) {
    ControlFuzzer.fuzzerTestOneInput(input);
  }

  @Test
  void notesSurviveTheWireAndNoPrefixOfOneParses() throws Exception {
    BitSet ranks = RankSets.of(List.of(1, 70, 16383));
    FailureCause cause = new FailureCause(FailureCause.Kind.TIMEOUT, ranks, "zu sp\u00e4t");
    ControlMessage.Report report =
        new ControlMessage.Report(
            3, List.of(new CallRecord(4, ControlRanks.allReduce(5), -6, 0, 0, true)), "w");
    for (ControlMessage note :
        List.of(
            new ControlMessage.Failed(cause),
            new ControlMessage.Missed(cause),
            new ControlMessage.Goodbye(7, report, cause, ranks),
            new ControlMessage.Goodbye(7, report, null, new BitSet()),
            new ControlMessage.Ask(report, ControlMessage.Wish.AGREEMENT),
            new ControlMessage.Poll(1L << 40),
            new ControlMessage.Standing(List.of(new ControlMessage.Place(ranks, 9, true, "rests"))),
            new ControlMessage.Agreed(8),
            new ControlMessage.Overdue(-1),
            new ControlMessage.Follow(ranks, 2),
            new ControlMessage.Summon(),
            new ControlMessage.Propose(ranks),
            new ControlMessage.Accept(),
            new ControlMessage.Decided(ranks),
            new ControlMessage.Blocked(
                List.of(new ControlMessage.Wait(5, 6, ranks, true, "here")), Map.of(5L, 4L)),
            new ControlMessage.Deadlock("there"),
            new ControlMessage.Outnumbered("few"))) {
      byte[] bytes = ControlCodec.write(note, new Encoder()).toBytes();
      assertEquals(note, ControlCodec.read(new Decoder(bytes)));
      for (int length = 0; length < bytes.length; length += 1 + length / 16) {
        Decoder prefix = new Decoder(Arrays.copyOf(bytes, length));
        assertThrows(ProtocolException.class, () -> ControlCodec.read(prefix));
      }
    }
  }

  @Test
  void aRecordedHandshakeOpensNothing() throws Exception {
    byte[] recorded = caller.shakeHands(answerer);
    assertEquals(3, answerer.session.peer());
    SessionEnd later = new SessionEnd(false, "token", 9);
    assertThrows(ControlSession.Mismatch.class, () -> later.read(recorded));
    assertFalse(later.session.isOpen());
  }

  @Test
  void anAnswererCannotEchoTheCallersProof() throws Exception {
    SessionEnd impostor = new SessionEnd(false, "guess", 2);
    impostor.read(caller.take());
    caller.read(impostor.take());
    assertThrows(ControlSession.Mismatch.class, () -> caller.read(caller.take()));
  }

  @Test
  void aFrameCountsOnceAndInOneDirection() throws Exception {
    caller.shakeHands(answerer);
    caller.session.send(new byte[] {1, 2});
    byte[] frame = caller.take();
    assertArrayEquals(new byte[] {1, 2}, answerer.read(frame).getFirst());
    assertThrows(ProtocolException.class, () -> answerer.read(frame));
    assertThrows(ProtocolException.class, () -> caller.read(frame));
  }

  @Test
  void anAlteredOrOversizedFrameIsRefused() throws Exception {
    caller.shakeHands(answerer);
    caller.session.send(new byte[] {1, 2});
    byte[] frame = caller.take();
    frame[5] ^= 1;
    assertThrows(ProtocolException.class, () -> answerer.read(frame));
    byte[] length = new Encoder().int32(ControlSession.MAX_FRAME_BYTES + 1).toBytes();
    assertThrows(ProtocolException.class, () -> caller.read(length));
  }

  @Test
  void longListsOfRanksAreCut() {
    BitSet even = new BitSet();
    ControlRanks.upTo(40).forEach(i -> even.set(2 * i));
    assertEquals("60, 62 and 8 more", RankSets.words(even).replaceFirst("ranks 0, .* 58, ", ""));
  }
}
