package io.ccl.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DistributedSamplerTest {
  @ParameterizedTest
  @CsvSource({"2,7,22", "3,7,22", "5,3,10", "3,100,2", "4,8,16"})
  void theRanksSharesMakeUpTheBatchesOfOneRank(int ranks, int batchSize, int samples) {
    List<List<Long>> alone = batches(1, batchSize, samples, 5L, 0);

    assertEquals(alone, batches(ranks, batchSize, samples, 5L, 0));
    assertEquals(alone.subList(1, alone.size()), batches(ranks, batchSize, samples, 5L, 1));
    assertEquals(
        LongStream.range(0, samples).boxed().toList(),
        alone.stream().flatMap(List::stream).sorted().toList());
  }

  @Test
  void theSeedDecidesTheOrder() {
    assertNotEquals(batches(2, 50, 50, 1L, 0), batches(2, 50, 50, 2L, 0));
    assertEquals(List.of(List.of(0L, 1L, 2L), List.of(3L)), batches(2, 3, 4, null, 0));
  }

  /** Joins each rank's n-th share into the n-th batch. */
  private static List<List<Long>> batches(
      int ranks, int batchSize, int samples, Long seed, int first) {
    List<List<Long>> batches = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) {
      int batch = 0;
      for (List<Long> share :
          new DistributedSampler(rank, ranks, batchSize, seed, first).shares(samples)) {
        if (batch == batches.size()) {
          batches.add(new ArrayList<>());
        }
        batches.get(batch++).addAll(share);
      }
    }
    return batches;
  }
}
