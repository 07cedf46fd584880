package io.ccl.backend.tcp;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FramesTest {
  @ParameterizedTest
  @CsvSource({"1, 40", "3, 200", "23, 3000", "5000, 200000", "400000, 262144"})
  void sendsSurviveAChannelThatSplitsThemAnywhere(int mostMoved, int longestSend)
      throws IOException {
    Random random = new Random(mostMoved);
    List<Pipe> ends = Pipe.pair(mostMoved, mostMoved);
    try (Arena arena = Arena.ofConfined()) {
      SendWindow window = new SendWindow(new BlockPool(arena));
      Rail writer = new Rail(ends.get(0), arena, 0, null);
      FrameReader reader = new FrameReader(ends.get(1), arena, 0, null);
      for (int send = 0; send < 24; send++) {
        byte[] bytes = new byte[1 + random.nextInt(longestSend)];
        random.nextBytes(bytes);
        int start = random.nextInt(9);
        int size = start + bytes.length;
        MemorySegment memory =
            switch (send % 3) {
              case 0 -> MemorySegment.ofArray(new double[size / 8 + 1]);
              case 1 -> arena.allocate(size);
              default -> Arena.ofAuto().allocate(size);
            };
        MemorySegment.copy(bytes, 0, memory, JAVA_BYTE, start, bytes.length);
        long stamp = random.nextLong();

        ByteArrayOutputStream received = new ByteArrayOutputStream();
        window.append(stamp, memory.asReadOnly(), start, bytes.length);
        memory.fill((byte) 0);
        writer.startControl(FrameFormat.NO_DATA, send);
        while (!writer.write()) {
          reader.fill(0);
        }
        window.startNext(writer, send);
        while (received.size() < bytes.length) {
          writer.write();
          if (!reader.has(send, received.size())) {
            continue;
          }
          reader.deliver(
              (seen, fragment, offset, length) -> {
                assertEquals(stamp, seen);
                assertTrue(length % 8 == 0 || received.size() + length == bytes.length);
                long consumed = random.nextBoolean() ? length : random.nextLong(length) & -8;
                received.writeBytes(
                    fragment.segment().asSlice(offset, consumed).toArray(JAVA_BYTE));
                return consumed;
              });
        }
        assertArrayEquals(bytes, received.toByteArray());
        assertEquals(send, reader.acknowledged());
        window.release(send - 2);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"-2", "-8", "262145", "1073741825"})
  void aBadLengthEndsTheStream(int length) {
    Pipe channel = new Pipe(1, Integer.MAX_VALUE - 1);
    channel
        .unread()
        .order(ByteOrder.LITTLE_ENDIAN)
        .putLong(7)
        .putInt(length)
        .putInt(0)
        .putLong(0)
        .putLong(9);
    FrameReader reader = new FrameReader(channel, Arena.ofAuto(), 0, null);

    assertFalse(reader.has(0, 0));
    assertEquals("it sent a malformed frame", reader.endReason());
    assertFalse(reader.has(0, 0));
  }
}
