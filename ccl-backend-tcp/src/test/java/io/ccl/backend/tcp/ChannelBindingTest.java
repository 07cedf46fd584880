package io.ccl.backend.tcp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChannelBindingTest {
  private static final GroupKeys KEYS = TcpRanks.keys(1);

  @ParameterizedTest
  @CsvSource({"true,true", "true,false", "false,true", "false,false"})
  void aProofHoldsForItsOwnSessionOnly(boolean clientExports, boolean serverExports) {
    byte[] proof = end(true, 1, clientExports, 1).proof();

    assertTrue(end(false, 1, serverExports, 1).accepts(proof));
    assertFalse(end(false, 2, serverExports, 1).accepts(proof), "other certificates");
    assertFalse(end(true, 1, serverExports, 1).accepts(proof), "sent back to a client");
    assertEquals(
        !(clientExports && serverExports),
        end(false, 1, serverExports, 2).accepts(proof),
        "the same certificates in another session");
  }

  @Test
  void theAbilityToExportCannotBeHidden() {
    byte[] proof = end(true, 1, true, 1).proof();
    proof[0] = 0;

    assertFalse(end(false, 1, true, 1).accepts(proof));
  }

  private static ChannelBinding end(
      boolean client, int certificates, boolean exports, int session) {
    return new ChannelBinding(
        KEYS,
        client,
        new byte[] {(byte) certificates},
        exports ? new byte[] {(byte) session} : null);
  }
}
