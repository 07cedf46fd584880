package io.ccl.testkit.calls;

/**
 * What one rank made of a call.
 *
 * @param digest a hash of its output
 * @param fault what was wrong, or the empty string
 */
public record CallOutcome(String algorithm, long digest, String fault) {}
