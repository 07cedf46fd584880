package io.ccl.backend.cpu.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.spi.HostMemory;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(value = OS.LINUX, disabledReason = "buffers are lent through /proc")
class RegionLenderTest {
  private static final long SELF = ProcessHandle.current().pid();

  @TempDir Path directory;
  private SharedHeap heap;
  private HostMemory buffer;

  @BeforeEach
  void allocate() {
    heap = new SharedHeap(directory, Duration.ofSeconds(1));
    heap.enable();
    buffer = heap.tryAllocate(1 << 16);
    buffer.segment().set(ValueLayout.JAVA_LONG, 4096, 42);
  }

  @Test
  void aBufferHasNoNameAndItsTicketDiesWithIt() throws IOException {
    assertEquals(0, directory.toFile().list().length);
    long ticket = new RegionLender(heap, SELF).lend(buffer);
    PeerHeap peer = new PeerHeap(SELF, heap.id(), heap.newRetry());
    assertEquals(42, peer.borrow(ticket).segment().get(ValueLayout.JAVA_LONG, 4096));
    peer.close();
    heap.tryFree(buffer);
    HostMemory successor = heap.tryAllocate(1 << 16);
    assertThrows(IOException.class, () -> peer.borrow(ticket));
    heap.tryFree(successor);
  }

  @Test
  void aPeerThatStillReadsABufferTakenBackAndFreedDoesNotCrash() throws IOException {
    RegionLender lender = new RegionLender(heap, SELF);
    PeerHeap peer = new PeerHeap(SELF, heap.id(), heap.newRetry());
    HostMemory seen = peer.borrow(lender.lend(buffer));
    lender.revoke(() -> false);
    heap.tryFree(buffer);
    assertEquals(42, seen.segment().get(ValueLayout.JAVA_LONG, 4096));
    peer.close();
  }

  @Test
  void aPendingInterruptNeitherBreaksALoanNorKeepsAFreedBuffersPages() throws IOException {
    long ticket = new RegionLender(heap, SELF).lend(buffer);
    PeerHeap peer = new PeerHeap(SELF, heap.id(), heap.newRetry());
    try (RandomAccessFile file =
        new RandomAccessFile("/proc/self/fd/" + SharedHeap.descriptor(ticket), "r")) {
      Thread.currentThread().interrupt();
      assertEquals(42, peer.borrow(ticket).segment().get(ValueLayout.JAVA_LONG, 4096));
      heap.tryFree(buffer);
      assertTrue(Thread.interrupted());
      assertEquals(0, file.length());
    } finally {
      Thread.interrupted();
      peer.close();
    }
  }

  @Test
  void takingBackWaitsForAWriteToEnd() {
    AtomicInteger checks = new AtomicInteger();
    RegionLender lender = new RegionLender(heap, SELF);
    lender.lend(buffer);
    lender.revoke(() -> checks.incrementAndGet() < 3);
    assertEquals(3, checks.get());
    assertTrue(buffer.segment().scope().isAlive());
    heap.tryFree(buffer);
  }

  @Test
  void aPeerThatDiedWhileWritingLeavesTheBufferUsable() throws Exception {
    Process gone = new ProcessBuilder("true").start();
    gone.waitFor();
    RegionLender lender = new RegionLender(heap, gone.pid());
    lender.lend(buffer);
    lender.revoke(() -> true);
    assertTrue(buffer.segment().scope().isAlive());
    heap.tryFree(buffer);
  }

  @Test
  void aPeerThatFrozeWhileWritingCostsTheBuffer() {
    RegionLender lender = new RegionLender(heap, SELF);
    lender.lend(buffer);
    lender.revoke(() -> true);
    assertFalse(buffer.segment().scope().isAlive());
    assertTrue(heap.tryFree(buffer));
  }
}
