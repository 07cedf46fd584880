package io.ccl.backend.aeron;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.CclException;
import io.ccl.spi.Lane;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The parsers either reject any input or read it correctly. Also a target for Jazzer. */
public final class AeronParsersFuzzTest {
  private static final GroupIds IDS = new GroupIds(new byte[32]);
  private static final SetupMessage MESSAGE_SAMPLE =
      new SetupMessage(SetupMessage.Type.RECEIPT, Lane.MESSAGE, 1, 2, 3L << 40);

  public static void fuzzerTestOneInput(byte[] input) {
    SetupMessage.decode(input, IDS)
        .ifPresent(message -> assertArrayEquals(input, message.encode(IDS)));
    // Add a valid tag, so that parsing gets past the authentication.
    byte[] body = Arrays.copyOf(input, SetupMessage.BYTES - 32);
    ByteBuffer.wrap(body).putLong(IDS.group());
    byte[] tagged = ByteBuffer.allocate(SetupMessage.BYTES).put(body).put(IDS.tag(body)).array();
    SetupMessage.decode(tagged, IDS)
        .ifPresent(message -> assertArrayEquals(tagged, message.encode(IDS)));
    try {
      HostProbe probe = HostProbe.decode(input);
      assertEquals(probe, HostProbe.decode(probe.encode()));
    } catch (CclException refusal) {
      assertTrue(refusal.getMessage().contains("another version"));
    }
    try {
      UdpAddress address = UdpAddress.decode(input);
      assertEquals(address, UdpAddress.decode(address.encode()));
    } catch (CclException refusal) {
      assertTrue(input.length != 16 && input.length != 28);
    }
  }

  @Test
  void damagedMessagesAreRefusedOrReadRightly() {
    Random random = new Random(12);
    for (byte[] valid :
        List.of(
            MESSAGE_SAMPLE.encode(IDS),
            new HostProbe(true, false, 1 << 16, 1L << 33, "/some/where").encode(),
            new UdpAddress(InetAddress.getLoopbackAddress(), 1, 2, 1500, 1 << 20).encode())) {
      for (int round = 0; round < 300; round++) {
        byte[] input = Arrays.copyOf(valid, round % 2 == 0 ? valid.length : 1 + random.nextInt(70));
        input[random.nextInt(input.length)] = (byte) random.nextInt();
        fuzzerTestOneInput(input);
      }
    }
  }

  @Test
  void aMessageIsReadOnlyUnchangedAndUnderItsGroupsSecret() {
    byte[] otherSecret = new byte[32];
    otherSecret[31] = 1;

    assertEquals(Optional.of(MESSAGE_SAMPLE), SetupMessage.decode(MESSAGE_SAMPLE.encode(IDS), IDS));
    assertEquals(
        Optional.empty(),
        SetupMessage.decode(MESSAGE_SAMPLE.encode(new GroupIds(otherSecret)), IDS));
    for (int i = 0; i < SetupMessage.BYTES; i++) {
      byte[] changed = MESSAGE_SAMPLE.encode(IDS);
      changed[i] ^= 1;
      assertEquals(Optional.empty(), SetupMessage.decode(changed, IDS));
    }
  }
}
