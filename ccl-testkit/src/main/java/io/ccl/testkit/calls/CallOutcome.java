package io.ccl.testkit.calls;

/**
 * The result of a checked call on one rank.
 *
 * @param digest a hash of its output
 * @param fault what was wrong, or the empty string
 */
public record CallOutcome(String algorithm, long digest, String fault) {}
