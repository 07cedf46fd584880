package io.ccl.runtime.engine;

import io.ccl.algorithms.Shape;
import io.ccl.algorithms.schedule.Plan;
import io.ccl.runtime.calls.CallSignature;
import io.ccl.runtime.memory.Kernels;
import org.jspecify.annotations.Nullable;

/**
 * All that can be worked out about a collective before its buffers are known.
 *
 * @param plan null if the backend runs it natively
 * @param isBarrier whether the plan carries no data, and so stays on the host
 * @param widthShift the logarithm of an element's bytes
 * @param provesAgreement whether this rank hears from all ranks in it
 */
record Prepared(
    Shape shape,
    CallSignature signature,
    long fingerprint,
    @Nullable Plan plan,
    Kernels kernels,
    boolean isBarrier,
    int widthShift,
    boolean provesAgreement) {}
