package io.ccl.cli.doctor;

import io.ccl.cli.support.Text;
import java.util.function.Consumer;

/** Prints findings as they are made, and counts the problems. */
final class DoctorReport {
  private final Consumer<String> output;
  private int problems;

  DoctorReport(Consumer<String> output) {
    this.output = output;
  }

  void section(String title) {
    output.accept(title);
  }

  void ok(String fact) {
    print("ok", fact);
  }

  /** Reports something that affects only some uses. */
  void note(String fact, String remedy) {
    print("note", fact);
    remedy(remedy);
  }

  /** Reports something that will stop a job. Pass no remedy if the message already has one. */
  void problem(String fact, String remedy) {
    problems++;
    print("PROBLEM", fact);
    remedy(remedy);
  }

  void detail(String fact) {
    print("", fact);
  }

  int problems() {
    return problems;
  }

  private void remedy(String remedy) {
    if (!remedy.isEmpty()) {
      detail("remedy: " + remedy);
    }
  }

  private void print(String mark, String text) {
    output.accept(Text.format("  %-8s%s", mark, Text.line(text)));
  }
}
