package io.ccl.tests.api;

import static io.ccl.tests.api.ThreadRanks.assertMentions;
import static io.ccl.tests.api.ThreadRanks.run;
import static io.ccl.tests.api.ThreadRanks.until;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.Ccl;
import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.CclTimeoutException;
import io.ccl.Communicator;
import io.ccl.CommunicatorListener;
import io.ccl.DeviceBuffer;
import io.ccl.MembershipChange;
import io.ccl.MismatchException;
import io.ccl.Monitor;
import io.ccl.ReduceOp;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Logger;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

/** Names, timeouts, totals and listeners. */
class ServicesTest {
  @Test
  void aChildWithNoTimeoutOutwaitsTheWorldsAndANamedOneHasItsOwn() {
    Ccl.run(
        2,
        ThreadRanks.options().timeout(Duration.ofSeconds(1)).build(),
        world -> {
          try (Communicator requests = world.duplicate();
              Communicator quick = world.duplicate()) {
            requests.removeTimeout();
            quick.setName("health checks");
            quick.setTimeout(Duration.ofMillis(200));
            if (world.rank() == 0) {
              assertMentions(
                  assertThrows(CclTimeoutException.class, quick::barrier),
                  "on the communicator \"health checks\"",
                  "200 ms (setTimeout)");
              long start = System.nanoTime();
              until(() -> System.nanoTime() - start > 1_300_000_000);
            }
            assertArrayEquals(new byte[] {7}, requests.broadcastBytes(new byte[] {7}, 0));
            if (world.rank() == 0) {
              quick.abort();
            } else {
              assertThrows(CclTimeoutException.class, quick::barrier);
            }
            assertThrows(
                MismatchException.class,
                () -> requests.allReduce(new int[1 + world.rank()], ReduceOp.SUM));
          }
        });
  }

  @Test
  void threadsAndWarningsCarryTheJobsName() {
    List<String> lines = new CopyOnWriteArrayList<>();
    Logger log = Logger.getLogger("io.ccl");
    log.setFilter(entry -> !lines.add(entry.getMessage()));
    try {
      Ccl.run(
          2,
          ThreadRanks.options()
              .setting("job.name", "ranking v2")
              .stallWarning(Duration.ofMillis(100))
              .build(),
          world -> {
            assertEquals(
                "ccl-rank-" + world.rank() + " [ranking v2]", Thread.currentThread().getName());
            until(() -> world.rank() == 0 || !lines.isEmpty());
            world.barrier();
          });
    } finally {
      log.setFilter(null);
    }
    assertTrue(lines.getFirst().startsWith("[ranking v2] call 1, barrier"), lines::toString);
    CclOptions forged = ThreadRanks.options().setting("job.name", "a\nSEVERE: b").build();
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> Ccl.run(1, forged, _ -> {})),
        "CCL_JOB_NAME");
  }

  @Test
  void totalsGoOnAcrossAReconfigurationAndAreAnMxBean() {
    MBeanServer server = MBeanServerFactory.newMBeanServer();
    run(
        2,
        world -> {
          Monitor monitor = world.monitor();
          world.setName("serving");
          world.broadcast(new int[1000], 0);
          if (world.rank() == 0) {
            world.send(DeviceBuffer.wrap(new byte[100_000]), 1, 0);
          } else {
            world.receive(DeviceBuffer.wrap(new byte[100_000]), 0, 0);
          }
          try (Communicator next = world.reconfigure(2)) {
            assertSame(monitor, next.monitor());
            next.async().broadcast(new long[10], 0).await();
            ObjectName name = new ObjectName("test:rank=" + world.rank());
            server.registerMBean(monitor, name);
            assertEquals(
                104_080L,
                server.getAttribute(name, world.rank() == 0 ? "BytesSent" : "BytesReceived"));
            assertEquals(
                0L, server.getAttribute(name, world.rank() == 0 ? "BytesReceived" : "BytesSent"));
            assertEquals("serving", server.getAttribute(name, "Name"));
            assertEquals(
                List.of(3L, 1L, 0L, 1L),
                List.of(
                    monitor.getCollectiveCalls(),
                    monitor.getMessageCalls(),
                    monitor.getFailures(),
                    monitor.getReconfigurations()));
            // Rank 0 comes only once rank 1's wait shows in rank 1's total.
            long before = next.allReduce(world.rank() * monitor.getWaitedNanos(), ReduceOp.MAX);
            ObjectName other = new ObjectName("test:rank=1");
            while (world.rank() == 0
                && (long) server.getAttribute(other, "WaitedNanos") < before + 50_000_000) {
              LockSupport.parkNanos(1_000_000);
            }
            next.barrier();
          } catch (JMException e) {
            throw new AssertionError(e);
          }
        });
  }

  @Test
  void aListenerHearsOfAFailureBetweenCallsAndThenOfTheChange() {
    run(
        3,
        world -> {
          List<String> events = new CopyOnWriteArrayList<>();
          world
              .monitor()
              .addListener(
                  new CommunicatorListener() {
                    @Override
                    public void failed(CclException failure) {
                      events.add(failure.getMessage().replaceAll(".*aborted: ", ""));
                    }

                    @Override
                    public void membershipChanged(MembershipChange change) {
                      events.add("left " + change.left());
                    }
                  });
          try (Communicator same = world.reconfigure(3)) {
            same.send(DeviceBuffer.wrap(new int[0]), 2, 0);
            if (world.rank() == 2) {
              for (int rank = 0; rank < 3; rank++) {
                same.receive(DeviceBuffer.wrap(new int[0]), rank, 0);
              }
              same.abort("out of biscuits");
              return;
            }
            until(() -> events.size() == 2);
            assertTrue(same.monitor().isFailed());
            same.reconfigure(1).close();
            until(() -> events.size() == 3);
            assertEquals(List.of("left []", "out of biscuits", "left [2]"), events);
            assertEquals(1, same.monitor().getFailures());
          }
        });
  }
}
