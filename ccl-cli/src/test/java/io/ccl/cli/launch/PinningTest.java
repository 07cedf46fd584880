package io.ccl.cli.launch;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;

class PinningTest {
  @Test
  void ranksGetEqualAndSeparateShares() {
    List<Integer> cpus = Pinning.parse("\t0-3,8,10-11\n");
    assertEquals(List.of("0,1", "2,3", "8,10"), Pinning.shares(cpus, 3));
    assertEquals(List.of("0,1,2,3,8,10,11"), Pinning.shares(cpus, 1));
  }
}
