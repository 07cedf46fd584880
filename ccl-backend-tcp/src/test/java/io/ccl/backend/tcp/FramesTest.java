package io.ccl.backend.tcp;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.spi.HostMemory;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FramesTest {
  @ParameterizedTest
  @CsvSource({"1, 40", "3, 200", "23, 3000", "5000, 300000", "400000, 1500000"})
  void sendsSurviveAChannelThatSplitsThemAnywhere(int mostMoved, int longestSend)
      throws IOException {
    Random random = new Random(mostMoved);
    List<Pipe> ends = Pipe.pair(mostMoved, mostMoved);
    try (Arena arena = Arena.ofConfined()) {
      FrameWriter writer = new FrameWriter(ends.get(0), arena, new BufferViews());
      FrameReader reader = new FrameReader(ends.get(1), arena);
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
        HostMemory source = HostMemory.of(memory.asReadOnly());
        long stamp = random.nextLong();

        ByteArrayOutputStream received = new ByteArrayOutputStream();
        for (long sent = 0; received.size() < bytes.length; ) {
          if (sent < bytes.length) {
            long taken = writer.send(stamp, source, start + sent, bytes.length - sent);
            memory.asSlice(start + sent, taken).fill((byte) 0);
            sent += taken;
            assertTrue(sent == bytes.length || sent % 8 == 0);
          }
          reader.receive(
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
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "-8, 0", "1073741825, 0", "8, 1"})
  void aBadLengthOrFrameNumberEndsTheStream(int length, int number) {
    Pipe channel = new Pipe(1, Integer.MAX_VALUE - 1);
    channel
        .unread()
        .order(ByteOrder.LITTLE_ENDIAN)
        .putLong(7)
        .putInt(length)
        .putInt(number)
        .putLong(9);
    FrameReader reader = new FrameReader(channel, Arena.ofAuto());

    assertFalse(reader.hasFragment());
    assertEquals("it sent a malformed frame", reader.endReason());
    assertFalse(reader.hasFragment());
  }

  @Test
  void viewsReachBeyondTwoGibibytes(@TempDir Path directory) throws IOException {
    try (Arena arena = Arena.ofConfined();
        FileChannel sparse =
            FileChannel.open(
                directory.resolve("sparse"),
                StandardOpenOption.CREATE,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
      HostMemory memory =
          HostMemory.of(sparse.map(FileChannel.MapMode.READ_WRITE, 0, 5L << 30, arena));
      BufferViews views = new BufferViews();
      for (long offset : new long[] {0, (1L << 30) - 3, (1L << 31) - 3, (5L << 30) - 8, 8}) {
        memory.segment().set(FrameFormat.LONG, offset, ~offset);
        ByteBuffer view = views.of(memory, offset, 8);
        assertEquals(8, view.remaining());
        assertEquals(~offset, view.order(ByteOrder.LITTLE_ENDIAN).getLong());
      }
    }
  }
}
