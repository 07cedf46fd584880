package io.ccl.runtime.control;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A test that takes a {@link Ranks.Plane}. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@EnumSource(Ranks.Plane.class)
@interface OnBothPlanes {}
