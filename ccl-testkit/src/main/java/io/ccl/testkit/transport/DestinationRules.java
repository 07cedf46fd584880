package io.ccl.testkit.transport;

import static io.ccl.spi.Lane.COLLECTIVE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.spi.FragmentSink;
import io.ccl.spi.HostMemory;
import io.ccl.spi.RankTransport;
import io.ccl.testkit.harness.BareBackend;
import io.ccl.testkit.harness.Polling;
import io.ccl.testkit.harness.Rule;
import io.ccl.testkit.harness.RuleRunner;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/** The rule for transports that receive straight into the runtime's memory. */
public final class DestinationRules {
  private static final int BYTES = 1_300_003;
  private static final int GUARD_BYTES = 72;
  private static final long STAMP = 22;

  private DestinationRules() {}

  public static List<Rule> all() {
    return List.of(
        new Rule(
            "T22",
            "Bytes that go to a sink's destination land there alone",
            DestinationRules::check));
  }

  private static void check(RuleRunner runner) {
    BareBackend bare = runner.openRanks().bareBackend(runner.ranks(2, 3));
    List<RankTransport> transports = bare.transports();
    bare.threads()
        .onOneThread(
            () -> {
              byte[] bytes = new byte[BYTES];
              new Random(runner.profile().seed()).nextBytes(bytes);
              HostMemory source = bare.allocations(0).host(BYTES);
              source.segment().copyFrom(MemorySegment.ofArray(bytes));
              Sink sink = new Sink(bare.allocations(1).host(BYTES + 2L * GUARD_BYTES));
              long[] sent = {0};
              Polling.until(
                  bare.waitLimit(),
                  () -> {
                    if (sent[0] < BYTES) {
                      sent[0] +=
                          transports
                              .get(0)
                              .trySend(COLLECTIVE, 1, STAMP, source, sent[0], BYTES - sent[0]);
                    }
                    boolean flushed = transports.get(0).flush(COLLECTIVE);
                    transports.get(1).tryReceive(COLLECTIVE, 0, sink);
                    return flushed && sent[0] == BYTES && sink.received == BYTES;
                  },
                  () -> sink.received + " of " + BYTES + " bytes have arrived");
              byte[] expected = new byte[BYTES + 2 * GUARD_BYTES];
              System.arraycopy(bytes, 0, expected, GUARD_BYTES, BYTES);
              assertEquals(
                  -1,
                  sink.target
                      .segment()
                      .asSlice(0, expected.length)
                      .mismatch(MemorySegment.ofArray(expected)),
                  "the first wrong byte");
            });
  }

  private static final class Sink implements FragmentSink {
    final HostMemory target;
    long received;

    Sink(HostMemory target) {
      this.target = target;
      target.segment().fill((byte) 0);
    }

    @Override
    public long accept(long stamp, HostMemory memory, long offset, long bytes) {
      assertEquals(STAMP, stamp, "the stamp");
      if (memory.equals(target)) {
        assertEquals(destinationOffset(), offset, "the offset of bytes in the destination");
      } else {
        MemorySegment.copy(memory.segment(), offset, target.segment(), destinationOffset(), bytes);
      }
      received += bytes;
      return bytes;
    }

    @Override
    public @Nullable HostMemory destination(long stamp, long bytes) {
      return stamp == STAMP && bytes <= BYTES - received ? target : null;
    }

    @Override
    public long destinationOffset() {
      return GUARD_BYTES + received;
    }
  }
}
