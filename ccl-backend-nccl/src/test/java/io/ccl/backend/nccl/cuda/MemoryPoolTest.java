package io.ccl.backend.nccl.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.backend.nccl.cuda.MemoryPool.Block;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;

class MemoryPoolTest {
  private final Map<Long, Long> held = new HashMap<>();
  private long nextAddress = 1;
  private boolean mayFree = true;

  @Property(tries = 200, seed = "1")
  void aBlockFitsAndWastesLittle(@ForAll @LongRange(min = 1, max = 1L << 40) long bytes) {
    long waste = pool(Long.MAX_VALUE / 2, 0).take(bytes).bytes() - bytes;
    assertTrue(waste >= 0 && waste <= Math.max(512, Math.min(bytes / 8, 2 << 20)), "" + waste);
  }

  @Test
  void closeWaitsForAFreeOnAnotherThread() throws InterruptedException {
    Semaphore entered = new Semaphore(0);
    Semaphore mayEnd = new Semaphore(0);
    MemoryPool slow =
        new MemoryPool(
            _ -> 4096,
            _ -> {
              entered.release();
              mayEnd.acquireUninterruptibly();
            },
            () -> true,
            () -> {},
            0);
    Thread giver = Thread.ofPlatform().start(() -> slow.give(slow.take(1)));
    entered.acquire();
    Thread closer = Thread.ofPlatform().start(() -> slow.close(true));
    boolean closedEarly = closer.join(Duration.ofMillis(200));
    mayEnd.release();
    giver.join();
    closer.join();
    assertFalse(closedEarly);
  }

  @Test
  void reusesABlockOfTheSameSize() {
    MemoryPool pool = pool(1 << 20, 1 << 20);
    Block block = pool.take(1000);
    pool.give(block);
    assertEquals(4096, pool.take(4096).bytes());
    assertSame(block, pool.take(1024));
  }

  @Test
  void freesBeyondItsLimitButNotWhileAPeerIsAwaited() {
    MemoryPool pool = pool(1 << 20, 2048);
    Block small = pool.take(512);
    Block first = pool.take(4096);
    Block second = pool.take(4096);
    pool.give(small);
    mayFree = false;
    pool.give(first);
    assertEquals(3, held.size());
    mayFree = true;
    pool.give(second);
    assertEquals(Set.of(small.address()), held.keySet());
  }

  @Test
  void givesIdleBlocksBackWhenThereIsNoRoom() {
    MemoryPool pool = pool(4096, 1 << 20);
    pool.give(pool.take(1024));
    assertNotNull(pool.take(4096));
    assertNull(pool.take(1));
    assertNull(pool.take(Long.MAX_VALUE));
  }

  @Test
  void closingFreesEachBlockOnce() {
    MemoryPool pool = pool(1 << 20, 1024);
    Block inUse = pool.take(8192);
    pool.give(pool.take(512));
    pool.close(true);
    pool.give(inUse);
    assertEquals(Map.of(), held);
  }

  private MemoryPool pool(long capacity, long idleLimit) {
    held.clear();
    return new MemoryPool(
        bytes -> {
          if (held.values().stream().mapToLong(size -> size).sum() + bytes > capacity) {
            return 0;
          }
          held.put(nextAddress, bytes);
          return nextAddress++;
        },
        address -> assertNotNull(held.remove(address)),
        () -> mayFree,
        () -> {},
        idleLimit);
  }
}
