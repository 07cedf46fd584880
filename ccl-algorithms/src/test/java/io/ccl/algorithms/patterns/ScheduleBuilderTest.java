package io.ccl.algorithms.patterns;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ccl.algorithms.schedule.Area;
import io.ccl.algorithms.schedule.Round;
import org.junit.jupiter.api.Test;

class ScheduleBuilderTest {
  private final Range in = new Range(Area.INPUT, 0, 8);
  private final Range out = new Range(Area.OUTPUT, 0, 8);
  private final ScheduleBuilder b = new ScheduleBuilder(0, false, new Aliasing(true, 0));

  private void assertRefused(String violation, Runnable action) {
    String message = assertThrows(IllegalStateException.class, action::run).getMessage();
    assertTrue(message.contains(violation), message);
  }

  @Test
  void dropsWhatDoesNothing() {
    b.send(1, in.slice(3, 0));
    b.copy(out, in);
    b.finish(out);
    b.scratch(100);
    assertEquals(0, b.build().rounds().length);
    assertEquals(0, b.build().scratchCount());
  }

  @Test
  void joinsAdjacentCopiesAndAppendsThemToTheLastRound() {
    Range scratch = b.scratch(8);
    b.receive(1, scratch);
    b.endRound();
    b.copy(out.slice(0, 3), scratch.slice(0, 3));
    b.copy(out.slice(3, 5), scratch.slice(3, 5));
    Round[] rounds = b.build().rounds();
    assertEquals(1, rounds.length);
    assertEquals(1, rounds[0].locals().length);
    assertEquals(8, rounds[0].locals()[0].count());
  }

  @Test
  void refusesBadOperands() {
    assertRefused("input is written", () -> b.receive(1, in));
    assertRefused("partly overlap", () -> b.copy(out.slice(0, 4), in.slice(2, 4)));
    assertRefused("differ in length", () -> b.receiveLeft(1, out, b.scratch(7)));
  }

  @Test
  void refusesTwoSendsToOnePeer() {
    b.send(1, in);
    b.send(1, in);
    assertRefused("twice", b::endRound);
  }

  @Test
  void refusesAPlainReceiveOverASend() {
    b.send(1, in);
    b.receive(1, out);
    assertRefused("plain receive overwrites a send", b::endRound);
  }

  @Test
  void refusesOneOfSeveralReceivesOverASend() {
    b.send(1, in.slice(0, 2));
    b.send(2, in.slice(4, 2));
    b.receive(1, out.slice(2, 2));
    b.receiveLeft(2, out.slice(5, 3), in.slice(5, 3));
    assertRefused("one of several", b::endRound);
  }

  @Test
  void refusesReceivesWhoseOrderAGroupWouldChange() {
    Range scratch = b.scratch(8);
    b.receiveRight(1, out, scratch);
    b.receive(2, scratch);
    assertRefused("earlier receive", b::endRound);
  }
}
