package io.ccl.runtime.membership;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A test that takes a {@link ControlRanks.Mode}. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@EnumSource(ControlRanks.Mode.class)
@interface OnThreadsAndSockets {}
