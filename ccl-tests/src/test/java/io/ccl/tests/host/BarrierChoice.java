package io.ccl.tests.host;

import io.ccl.Ccl;

/**
 * Prints the algorithm of a barrier among ten thread ranks, which depends on whether they
 * oversubscribe the cores.
 */
public final class BarrierChoice {
  private BarrierChoice() {}

  public static void main(String[] args) {
    Ccl.run(
        10,
        world -> {
          world.barrier();
          if (world.rank() == 0) {
            System.out.println("chose " + world.lastStats().algorithm());
          }
        });
  }
}
