package io.ccl.runtime.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.CclOptions;
import io.ccl.runtime.bootstrap.Announcement;
import io.ccl.runtime.bootstrap.GuestMessage;
import io.ccl.runtime.bootstrap.JoinMessage;
import io.ccl.runtime.bootstrap.LaunchInfo;
import io.ccl.spi.Settings;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Jazzer's target for the control plane's parsers. The first byte picks one. It must refuse the
 * rest in its declared way, or give a value that survives being written and read again.
 */
public final class ControlFuzzer {
  /** The first byte that picks the parser of {@link GuestMessage}. */
  public static final int GUEST_MESSAGES = 5;

  private static final int PARSERS = 7;

  private static final List<String> VARIABLES =
      List.of(
          ("CCL_RANK CCL_WORLD_SIZE RANK WORLD_SIZE MASTER_ADDR MASTER_PORT LOCAL_WORLD_SIZE"
                  + " OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE SLURM_PROCID SLURM_STEP_NUM_TASKS"
                  + " SLURM_STEP_NODELIST SLURM_STEP_NUM_NODES JOB_COMPLETION_INDEX CCL_RENDEZVOUS")
              .split(" "));

  private interface Rewrite {
    byte[] of(byte[] bytes) throws ProtocolException;
  }

  private ControlFuzzer() {}

  public static void fuzzerTestOneInput(byte[] input) {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    switch (Math.floorMod(input[0], PARSERS)) {
      case 0 ->
          settles(
              bytes,
              it ->
                  ControlCodec.write(ControlCodec.read(new Decoder(it)), new Encoder()).toBytes());
      case 1 -> settles(bytes, it -> JoinMessage.parse(it).toBytes());
      case 2 -> settles(bytes, it -> Announcement.parse(it).toBytes());
      case 3 -> feed(new SessionEnd(bytes.length % 2 == 0, "key", 1), bytes);
      case 4 -> feed(openSession(), bytes);
      case GUEST_MESSAGES -> settles(bytes, it -> GuestMessage.parse(it).toBytes());
      default -> launch(new String(bytes, UTF_8));
    }
  }

  private static void settles(byte[] bytes, Rewrite rewrite) {
    byte[] once;
    try {
      once = rewrite.of(bytes);
    } catch (ProtocolException refused) {
      return;
    }
    try {
      if (!Arrays.equals(once, rewrite.of(once))) {
        throw new AssertionError("a message changed when it was written and read again");
      }
    } catch (ProtocolException e) {
      throw new AssertionError("a message that was written cannot be read", e);
    }
  }

  private static void feed(SessionEnd end, byte[] bytes) {
    ControlSession session = end.session;
    try {
      if (!end.read(bytes).isEmpty()) {
        throw new AssertionError("a frame was taken from one who has no key");
      }
      if (session.expectedBytes() > (session.isOpen() ? ControlSession.MAX_FRAME_BYTES + 32 : 64)) {
        throw new AssertionError("it would allocate " + session.expectedBytes() + " bytes");
      }
    } catch (ProtocolException refused) {
      // As it should.
    }
  }

  private static SessionEnd openSession() {
    SessionEnd client = new SessionEnd(true, "key", 1);
    SessionEnd server = new SessionEnd(false, "key", 2);
    try {
      client.shakeHands(server);
    } catch (ProtocolException e) {
      throw new AssertionError(e);
    }
    return server;
  }

  private static void launch(String lines) {
    Map<String, String> environment = new HashMap<>();
    for (String line : lines.split("\n", -1)) {
      if (!line.isEmpty()) {
        environment.put(VARIABLES.get(line.charAt(0) % VARIABLES.size()), line.substring(1));
      }
    }
    LaunchInfo launch;
    try {
      launch =
          LaunchInfo.of(
              Settings.of(CclOptions.builder().build(), Map.of(), environment), environment);
    } catch (IllegalArgumentException refused) {
      if (!refused.getMessage().contains("CCL_") && !refused.getMessage().contains("has ranks")) {
        throw refused;
      }
      return;
    }
    if (!launch.isNewcomer() && (launch.rank() < 0 || launch.rank() >= launch.size())) {
      throw new AssertionError(launch);
    }
  }
}
