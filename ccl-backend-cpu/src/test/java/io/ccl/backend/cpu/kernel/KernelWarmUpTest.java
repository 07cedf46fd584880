package io.ccl.backend.cpu.kernel;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.DataType;
import io.ccl.ReduceOp;
import io.ccl.backend.cpu.kernel.KernelTable.Shape;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class KernelWarmUpTest {
  @Test
  void aBusyUseMovesFromTilesToAVectorKernelWithTheSameBits() throws InterruptedException {
    KernelTable table = new KernelTable(DataType.FLOAT32, null);
    Random random = new Random(1);
    MemorySegment left = SegmentKinds.allocate(0, 4096);
    MemorySegment right = SegmentKinds.allocate(1, 4096);
    fill(left, random);
    fill(right, random);
    MemorySegment onTiles = SegmentKinds.allocate(0, 4096);
    int slot = KernelTable.slot(onTiles, left, right);
    Kernel kernel = table.get(ReduceOp.SUM, Shape.LONG_REDUCE, slot, 4096);
    assertInstanceOf(TileKernel.class, kernel);
    kernel.reduce(onTiles, 0, left, 0, right, 0, 4096);
    while (kernel instanceof TileKernel) {
      Thread.sleep(10);
      kernel = table.get(ReduceOp.SUM, Shape.LONG_REDUCE, slot, 1 << 30);
    }
    assertTrue(kernel.getClass().getName().contains("Float32Vector"), kernel.toString());
    MemorySegment onVectors = SegmentKinds.allocate(0, 4096);
    assertEquals(4096, kernel.reduce(onVectors, 0, left, 0, right, 0, 4096));
    assertEquals(-1, onTiles.mismatch(onVectors));
  }

  @Test
  void everyCopyCloneMovesExactlyItsBytes() {
    Random random = new Random(2);
    for (int targetKind = 0; targetKind < SegmentKinds.COUNT; targetKind++) {
      for (int sourceKind = 0; sourceKind < SegmentKinds.COUNT; sourceKind++) {
        Copies clone = Copies.cloneFor(targetKind, sourceKind);
        MemorySegment target = SegmentKinds.allocate(targetKind, 96);
        MemorySegment source = SegmentKinds.allocate(sourceKind, 96);
        for (int bytes = 0; bytes <= 70; bytes++) {
          byte[] expected = fill(target, random);
          System.arraycopy(fill(source, random), 5, expected, 3, bytes);
          clone.move(target, 3, source, 5, bytes);
          assertArrayEquals(expected, target.toArray(JAVA_BYTE));
        }
      }
    }
  }

  private static byte[] fill(MemorySegment segment, Random random) {
    byte[] bytes = new byte[(int) segment.byteSize()];
    random.nextBytes(bytes);
    segment.copyFrom(MemorySegment.ofArray(bytes));
    return bytes;
  }
}
