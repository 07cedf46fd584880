package io.ccl.stress.rank;

import java.util.Optional;

/** What a rank tells the driver, as one line of its output. */
public record Event(Kind kind, String text) {
  private static final String MARK = "@ ";

  /** Ranks in an event's text are numbered as they were when they joined. */
  public enum Kind {
    /** It is about to join. */
    JOINING,
    /** It has made some calls. */
    RUNNING,
    /**
     * A call threw. The text is the exception's class, the rank it blames or -1, and its message.
     */
    FAILED,
    /** It has injected the fault that it was told to, and a shortage is over. */
    INJECTED,
    /** It could not shrink. */
    EXCLUDED,
    /** It stopped as asked. The text lists the members of its world. */
    FINISHED,
    /** It has closed everything. The text lists the threads that still run. */
    CLOSED,
    /** Its use of resources, in a soak. */
    SAMPLE,
    /** It saw a wrong result, or an exception that the API does not allow. */
    BROKEN,
    /** Its process has ended. The driver makes this one. */
    EXITED
  }

  /** Returns the event in a line of output, if it is one. */
  public static Optional<Event> parse(String line) {
    if (!line.startsWith(MARK)) {
      return Optional.empty();
    }
    String[] fields = line.split(" ", 3);
    return Optional.of(new Event(Kind.valueOf(fields[1]), fields[2]));
  }

  static void report(Kind kind, Object text) {
    System.out.println(MARK + kind + " " + text.toString().replace('\n', ' '));
  }
}
