package io.ccl.backend.tcp;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.spi.Lane;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;

/** The parsers either reject any input or read it correctly. Also a target for Jazzer. */
public final class TcpParsersFuzzTest {
  private static final GroupKeys KEYS = TcpRanks.keys(1);
  private static final SSLContext TLS = TokenTls.context(KEYS);
  private static final byte TLS_HANDSHAKE_RECORD = 22;

  public static void fuzzerTestOneInput(byte[] input) {
    Hello.decode(input).ifPresent(hello -> assertArrayEquals(input, hello.encode()));
    TcpAddress.decode(input)
        .ifPresent(address -> assertEquals(address, TcpAddress.decode(address.encode()).get()));
    readFrames(input);
    if (input.length > 0 && input[0] == TLS_HANDSHAKE_RECORD) {
      handshake(input);
    }
  }

  @Test
  void damagedMessagesAreRefusedOrReadRightly() throws IOException {
    Random random = new Random(11);
    for (byte[] valid : validMessages()) {
      for (int round = 0; round < 100; round++) {
        int length = round % 4 == 3 ? random.nextInt(valid.length + 20) : valid.length;
        byte[] input = Arrays.copyOf(valid, length);
        for (int flips = 0; flips < round % 3 && length > 0; flips++) {
          input[random.nextInt(length)] = (byte) random.nextInt();
        }
        fuzzerTestOneInput(input);
      }
    }
  }

  static List<byte[]> validMessages() throws IOException {
    Pipe frames = new Pipe(1, 100_000);
    SendWindow window = new SendWindow(new BlockPool(Arena.ofAuto()));
    Rail writer = new Rail(frames, Arena.ofAuto(), 0, null);
    for (int bytes : new int[] {3, 8, 21}) {
      window.append(bytes, MemorySegment.ofArray(new int[9]), 0, bytes);
      window.startNext(writer, 0);
      assertTrue(writer.write());
      writer.startControl(FrameFormat.NO_DATA, bytes);
      assertTrue(writer.write());
    }
    Pipe clientHello = Pipe.pair(1, 100_000).getFirst();
    assertFalse(new TlsChannel(clientHello, TLS, KEYS, true).handshake());
    return List.of(
        new Hello(Hello.Kind.RECEIPT, KEYS.groupId(), Lane.MESSAGE, 1, 2, 3, 4, 5, new UUID(4, 5))
            .encode(),
        new TcpAddress(
                ConnectionSecurity.PLAIN,
                List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), 9)))
            .encode(),
        frames.written(),
        clientHello.written());
  }

  /** Parses the input independently, and checks that the reader delivers exactly the payloads. */
  private static void readFrames(byte[] input) {
    ByteBuffer model = ByteBuffer.wrap(input).order(ByteOrder.LITTLE_ENDIAN);
    try (Arena arena = Arena.ofConfined()) {
      FrameReader reader = new FrameReader(endedAfter(input), arena, 0, null);
      for (int step = 0; reader.endReason() == null && step < 100 + 10 * input.length; step++) {
        reader.fill(Integer.MAX_VALUE);
      }
      assertNotNull(reader.endReason());
      while (model.remaining() >= FrameFormat.HEADER_BYTES) {
        long stamp = model.getLong();
        int length = model.getInt();
        int number = model.getInt();
        model.getLong();
        if (length < FrameFormat.GOODBYE || length > FrameFormat.MAX_PAYLOAD_BYTES) {
          assertTrue(reader.isMalformed());
          assertFalse(reader.has(number, 0));
          return;
        }
        if (length > model.remaining()) {
          return;
        }
        if (length > 0) {
          byte[] expected = new byte[length];
          model.get(expected);
          assertTrue(reader.has(number, 0));
          reader.deliver(
              (seen, memory, offset, bytes) -> {
                assertEquals(stamp, seen);
                assertArrayEquals(
                    expected,
                    memory.segment().asSlice(offset, bytes).toArray(ValueLayout.JAVA_BYTE));
                return bytes;
              });
        }
      }
    }
  }

  private static void handshake(byte[] input) {
    assertThrows(
        IOException.class,
        () -> {
          TlsChannel server = new TlsChannel(endedAfter(input), TLS, KEYS, false);
          for (int step = 0; step < 1000 + 10 * input.length; step++) {
            assertFalse(server.handshake());
          }
        });
  }

  private static Pipe endedAfter(byte[] input) {
    List<Pipe> ends = Pipe.pair(input.length, 16 + input.length);
    ends.get(0).unread().put(input);
    ends.get(1).close();
    return ends.get(0);
  }
}
