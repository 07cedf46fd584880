package io.ccl.internal;

import java.util.Map;

/** The runtime's answer to {@code Communicator.explain}, with each algorithm's microseconds. */
public record Explained(String algorithm, String reason, Map<String, Double> micros) {}
