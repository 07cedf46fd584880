package io.ccl.runtime.collective;

import io.ccl.algorithms.Planner;
import io.ccl.runtime.membership.Membership;
import io.ccl.runtime.memory.RankMemory;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankTransport;
import org.jspecify.annotations.Nullable;

/** What one communicator's collectives run on. */
public record CommunicatorContext(
    Membership membership,
    RankMemory memory,
    RankTransport transport,
    @Nullable NativeCollectives natives,
    Planner planner,
    boolean reproducible) {}
