package io.ccl.internal;

/** The blocking calls that are made of several collectives. */
public interface Composites {}
