package com.example.sockets.test;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ccl.Communicator;
import io.ccl.ReduceOp;
import io.ccl.testkit.RankTest;

class ProgramTest {
  @RankTest(
      ranks = {2, 5},
      settings = "backend=unix-sockets")
  void sumsOverTheSockets(Communicator world) {
    int size = world.size();
    assertEquals(size * (size - 1) / 2, world.allReduce(world.rank(), ReduceOp.SUM));
    assertEquals("unix-sockets", world.lastStats().transport());
  }
}
