package io.ccl.runtime.trace;

/** One rank's call log of one communicator, with what identifies it in traces and JFR events. */
public record TraceSource(
    long job,
    long communicator,
    int jobRank,
    int rank,
    int size,
    String host,
    long pid,
    CallLog log) {}
