package io.ccl.runtime.bootstrap;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.ccl.runtime.net.ControlFuzzer;
import io.ccl.runtime.net.ControlMessage;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.RankSets;
import io.ccl.runtime.net.Roster;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class GuestMessageTest {
  private static final ProcessInfo PROCESS = new ProcessInfo("net", "host", "node7", 4711, "api=1");
  private static final InetSocketAddress ADDRESS =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 9);
  private static final List<Roster.Member> MEMBERS =
      List.of(
          new Roster.Member(3, PROCESS.entry(0, ADDRESS)),
          new Roster.Member(70_000, PROCESS.entry(5, ADDRESS)));
  private static final Admission ADMISSION =
      new Admission(1, 2, MEMBERS, 1, List.of(2, 3), new SizeLimits(2, 8));
  private static final List<GuestMessage> MESSAGES =
      List.of(
          new GuestMessage.Apply(PROCESS, -5, List.of(new GuestMessage.Term("CCL_TLS", "true"))),
          new GuestMessage.Refuse("no"),
          new GuestMessage.Listen(null),
          new GuestMessage.Listen(ADDRESS.getAddress()),
          new GuestMessage.Listening(ADDRESS),
          new GuestMessage.Query(PROCESS, true),
          new GuestMessage.Report(
              new RankReport(
                  1,
                  "job",
                  "net",
                  MEMBERS,
                  2,
                  "failed",
                  List.of(new RankReport.LatestCall(2, 41, "call 41", 7)),
                  List.of(
                      new RankReport.Waiting(
                          new ControlMessage.Wait(2, 41, RankSets.of(List.of(70_000)), true, "x"),
                          8,
                          true)))));

  @Test
  void messagesSurviveTheWireAndNoPrefixOfOneParses() throws Exception {
    for (GuestMessage message : MESSAGES) {
      byte[] bytes = message.toBytes();
      assertEquals(message, GuestMessage.parse(bytes));
      for (int length = 0; length < bytes.length; length++) {
        byte[] prefix = Arrays.copyOf(bytes, length);
        assertThrows(ProtocolException.class, () -> GuestMessage.parse(prefix));
      }
    }
  }

  @Test
  void onlyTheTokenUnmasksTheJobsKey() throws Exception {
    byte[] key = Hmac.random();
    GuestMessage.Admit admit =
        (GuestMessage.Admit)
            GuestMessage.parse(
                GuestMessage.Admit.of(ADMISSION, key, Hmac.ofToken("right")).toBytes());
    assertEquals(ADMISSION, admit.admission());
    assertArrayEquals(key, admit.jobKey(Hmac.ofToken("right")));
    assertFalse(Arrays.equals(key, admit.jobKey(Hmac.ofToken("wrong"))));
    assertFalse(Arrays.equals(key, admit.maskedKey()));
  }

  /** Random bytes seldom get past a tag, so this starts from whole messages. */
  @Test
  void aDamagedMessageIsRefusedInTheDeclaredWayOrReadConsistently() {
    Random random = new Random(16);
    GuestMessage admit =
        new GuestMessage.Admit(ADMISSION, new byte[Hmac.BYTES], new byte[Hmac.BYTES]);
    for (int i = 0; i < 20_000; i++) {
      byte[] bytes = (i % 4 == 0 ? admit : MESSAGES.get(i % MESSAGES.size())).toBytes();
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
      ControlFuzzer.fuzzerTestOneInput(
          new Encoder().tag(ControlFuzzer.GUEST_MESSAGES).raw(bytes).toBytes());
    }
  }
}
