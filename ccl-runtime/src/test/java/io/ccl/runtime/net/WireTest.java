package io.ccl.runtime.net;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.runtime.membership.ControlRanks;
import io.ccl.runtime.trace.CallRecord;
import java.net.InetAddress;
import java.net.InetSocketAddress;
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
  private final SessionEnd client = new SessionEnd(true, "token", 1);
  private final SessionEnd server = new SessionEnd(false, "token", 2);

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
  void messagesSurviveTheWireAndNoPrefixOfOneParses() throws Exception {
    BitSet ranks = RankSets.of(List.of(1, 70, 16383));
    FailureCause cause = new FailureCause(FailureCause.Kind.TIMEOUT, ranks, "zu sp\u00e4t");
    ControlMessage.LogReport report =
        new ControlMessage.LogReport(
            3, List.of(new CallRecord(4, ControlRanks.allReduce(5), -6, 0, 0, true)), "w");
    Roster.Entry entry =
        new Roster.Entry(
            -3, 4, 5, "node", 6, new InetSocketAddress(InetAddress.getLoopbackAddress(), 7));
    Succession next =
        new Succession(ranks, List.of(new Roster.Member(Roster.MAX_JOB_RANKS - 1, entry)));
    for (ControlMessage message :
        List.of(
            new ControlMessage.Failed(cause),
            new ControlMessage.PeerLost(cause),
            new ControlMessage.Leave(7, report, cause, next),
            new ControlMessage.Leave(7, report, null, Succession.NONE),
            new ControlMessage.CompareCalls(report, ControlMessage.Reply.CONFIRMATION),
            new ControlMessage.LogRequest(1L << 40),
            new ControlMessage.GroupStatus(
                List.of(new ControlMessage.RankStatus(ranks, 9, true, "rests"))),
            new ControlMessage.CallsMatch(8),
            new ControlMessage.GatherTimeout(-1),
            new ControlMessage.Promise(next, 2, List.of(entry)),
            new ControlMessage.Ping(),
            new ControlMessage.Propose(next),
            new ControlMessage.Accept(),
            new ControlMessage.Decided(next),
            new ControlMessage.Blocked(
                List.of(new ControlMessage.Wait(5, 6, ranks, true, "here")), Map.of(5L, 4L)),
            new ControlMessage.Deadlock("there"),
            new ControlMessage.Signal(1, 2, "all", new byte[] {3, 4}),
            new ControlMessage.NoQuorum("few"))) {
      byte[] bytes = ControlCodec.write(message, new Encoder()).toBytes();
      ControlMessage read = ControlCodec.read(new Decoder(bytes));
      if (read instanceof ControlMessage.Signal(int from, int to, String label, byte[] body)) {
        assertEquals("1 2 all [3, 4]", from + " " + to + " " + label + " " + Arrays.toString(body));
      } else {
        assertEquals(message, read);
      }
      for (int length = 0; length < bytes.length; length += 1 + length / 16) {
        Decoder prefix = new Decoder(Arrays.copyOf(bytes, length));
        assertThrows(ProtocolException.class, () -> ControlCodec.read(prefix));
      }
    }
  }

  @Test
  void aRecordedHandshakeOpensNothing() throws Exception {
    byte[] recorded = client.shakeHands(server);
    assertEquals(3, server.session.peer());
    SessionEnd later = new SessionEnd(false, "token", 9);
    assertThrows(ControlSession.Mismatch.class, () -> later.read(recorded));
    assertFalse(later.session.isOpen());
  }

  @Test
  void aServerCannotEchoTheClientsProof() throws Exception {
    SessionEnd impostor = new SessionEnd(false, "guess", 2);
    impostor.read(client.take());
    client.read(impostor.take());
    assertThrows(ControlSession.Mismatch.class, () -> client.read(client.take()));
  }

  @Test
  void aFrameCountsOnceAndInOneDirection() throws Exception {
    client.shakeHands(server);
    client.session.send(new byte[] {1, 2});
    byte[] frame = client.take();
    assertArrayEquals(new byte[] {1, 2}, server.read(frame).getFirst());
    assertThrows(ProtocolException.class, () -> server.read(frame));
    assertThrows(ProtocolException.class, () -> client.read(frame));
  }

  @Test
  void anAlteredOrOversizedFrameIsRefused() throws Exception {
    client.shakeHands(server);
    client.session.send(new byte[] {1, 2});
    byte[] frame = client.take();
    frame[5] ^= 1;
    assertThrows(ProtocolException.class, () -> server.read(frame));
    byte[] length = new Encoder().int32(ControlSession.MAX_FRAME_BYTES + 1).toBytes();
    assertThrows(ProtocolException.class, () -> client.read(length));
  }

  @Test
  void longListsOfRanksAreCut() {
    BitSet even = new BitSet();
    ControlRanks.upTo(40).forEach(i -> even.set(2 * i));
    assertEquals("60, 62 and 8 more", RankSets.words(even).replaceFirst("ranks 0, .* 58, ", ""));
  }
}
