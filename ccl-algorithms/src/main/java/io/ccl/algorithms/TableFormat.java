package io.ccl.algorithms;

import java.util.function.Consumer;

/**
 * The text of a table that a command writes and a person may edit: a header with a version, then
 * rows, with comments after {@code #}.
 *
 * @param title what error messages call it
 * @param command what writes one
 */
record TableFormat(String magic, String version, String title, String command, int maxCharacters) {
  /** Passes each row to a reader, and adds the line's number to what that throws. */
  void read(String text, Consumer<String> rows) {
    if (text.length() > maxCharacters) {
      throw new IllegalArgumentException(
          title + " has " + text.length() + " characters; the limit is " + maxCharacters);
    }
    boolean sawHeader = false;
    String[] lines = normalize(text).split("\\R", -1);
    for (int i = 0; i < lines.length; i++) {
      String line = lines[i].split("#", 2)[0].strip();
      if (line.isEmpty()) {
        continue;
      }
      try {
        if (sawHeader) {
          rows.accept(line);
        } else {
          checkHeader(line.split("\\s+", -1));
          sawHeader = true;
        }
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            "line " + (i + 1) + " of " + title + ": " + e.getMessage(), e);
      }
    }
    if (!sawHeader) {
      throw new IllegalArgumentException(title + " is empty; `" + command + "` writes one");
    }
  }

  /**
   * Removes invisible characters, and replaces Unicode spaces and dashes, as pasted text may have.
   */
  private static String normalize(String text) {
    return text.replaceAll("\\p{Cf}", "").replaceAll("\\h", " ").replaceAll("[\\p{Pd}\u2212]", "-");
  }

  private void checkHeader(String[] fields) {
    if (fields.length != 2 || !fields[0].replace('_', '-').equalsIgnoreCase(magic)) {
      throw new IllegalArgumentException(
          "a table is in UTF-8 and begins with \"%s %s\"; `%s` writes one"
              .formatted(magic, version, command));
    }
    if (!fields[1].equals(version)) {
      throw new IllegalArgumentException(
          "its version is %s, but this ccl reads version %s; run `%s` again"
              .formatted(AlgorithmNames.quote(fields[1]), version, command));
    }
  }
}
