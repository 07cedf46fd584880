package io.ccl.runtime.bootstrap;

import io.ccl.internal.CclRuntime;
import io.ccl.runtime.net.Decoder;
import java.util.ArrayList;
import java.util.List;

/** Slurm's notation for lists of nodes, such as {@code gpu[03-05,09],r[1-2]n[1-4],cpu7}. */
final class NodeList {
  private static final int LONGEST_NAME = 255;

  private final String text;
  private final List<String> names = new ArrayList<>();

  private NodeList(String text) {
    this.text = text;
  }

  /** Returns the names in order, of which there is at least one. */
  static List<String> expand(String text) {
    NodeList list = new NodeList(text);
    int start = 0;
    boolean inBrackets = false;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      inBrackets = c == '[' || (inBrackets && c != ']');
      if (c == ',' && !inBrackets) {
        list.add("", text.substring(start, i));
        start = i + 1;
      }
    }
    list.add("", text.substring(start));
    return List.copyOf(list.names);
  }

  private void add(String prefix, String rest) {
    int open = rest.indexOf('[');
    if (open < 0) {
      String name = prefix + rest;
      require(name.matches("\\w[\\w.-]*") && names.size() < CclRuntime.MAX_RANKS);
      names.add(name);
      return;
    }
    int close = rest.indexOf(']', open);
    require(close > open && prefix.length() < LONGEST_NAME);
    for (String range : rest.substring(open + 1, close).split(",", -1)) {
      require(range.matches("[0-9]{1,18}(-[0-9]{1,18})?"));
      String[] ends = range.split("-", -1);
      long first = Long.parseLong(ends[0]);
      long last = Long.parseLong(ends[ends.length - 1]);
      require(first <= last);
      for (long number = first; number <= last; number++) {
        String digits = Long.toString(number);
        String zeros = "0".repeat(Math.max(0, ends[0].length() - digits.length()));
        add(prefix + rest.substring(0, open) + zeros + digits, rest.substring(close + 1));
      }
    }
  }

  private void require(boolean condition) {
    if (!condition) {
      throw new IllegalArgumentException(
          ("the launcher's SLURM_STEP_NODELIST is \"" + Decoder.printable(text) + "\"")
              + ", which ccl cannot read as a list of nodes; set CCL_RENDEZVOUS");
    }
  }
}
