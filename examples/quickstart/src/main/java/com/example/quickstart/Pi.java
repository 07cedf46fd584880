package com.example.quickstart;

import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ReduceOp;
import java.util.Locale;

/** Integrates 4 / (1 + x^2) from 0 to 1, with each rank taking a share of the strips. */
public final class Pi {
  private static final int STRIPS = 1_000_000;

  private Pi() {}

  /** With a number, runs that many ranks as threads. With none, joins the job that started it. */
  public static void main(String[] args) {
    if (args.length > 0) {
      Ccl.run(Integer.parseInt(args[0]), Pi::integrate);
    } else {
      try (Communicator world = Ccl.join()) {
        integrate(world);
      }
    }
  }

  private static void integrate(Communicator world) {
    double[] area = {0};
    for (int strip = world.rank(); strip < STRIPS; strip += world.size()) {
      double x = (strip + 0.5) / STRIPS;
      area[0] += 4 / (1 + x * x) / STRIPS;
    }
    world.allReduce(area, ReduceOp.SUM);
    if (world.rank() == 0) {
      System.out.printf(Locale.ROOT, "pi is %.9f, from a world of %d%n", area[0], world.size());
    }
  }
}
