package io.ccl.algorithms.schedule;

/**
 * One rank's part in a whole collective: schedule i runs {@code repeats[i]} times, and after each
 * run all input and output offsets move on by {@code tileCount} elements. Its size and its scratch
 * do not grow with the message.
 */
@SuppressWarnings("ArrayRecordComponent") // The executor's inner loop reads them.
public record Plan(String algorithm, long tileCount, Schedule[] schedules, long[] repeats) {}
