package io.ccl.djl;

import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's share of each batch of an epoch. The batches are the same for any number of ranks, and
 * each sample is in exactly one share. The lowest ranks take one sample more, so a rank whose share
 * is empty has no later share either.
 *
 * @param batchSize the samples of all ranks in a batch
 * @param seed decides the order of the samples, or is null for the data set's own
 * @param firstBatch how many batches to skip
 */
record DistributedSampler(int rank, int ranks, int batchSize, @Nullable Long seed, long firstBatch)
    implements Sampler {
  @Override
  public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
    return shares(Math.toIntExact(dataset.size())).iterator();
  }

  @Override
  public int getBatchSize() {
    return Math.ceilDiv(batchSize, ranks);
  }

  Iterable<List<Long>> shares(int samples) {
    int[] order = order(samples);
    return () ->
        LongStream.range(firstBatch, Math.ceilDiv(samples, batchSize))
            .mapToObj(batch -> share(order, (int) batch * batchSize))
            .filter(share -> !share.isEmpty())
            .iterator();
  }

  private List<Long> share(int[] order, int batchStart) {
    int length = Math.min(batchSize, order.length - batchStart);
    int start = batchStart + rank * (length / ranks) + Math.min(rank, length % ranks);
    int count = length / ranks + (rank < length % ranks ? 1 : 0);
    return Arrays.stream(order, start, start + count).asLongStream().boxed().toList();
  }

  /** Uses {@link Random}, whose numbers are specified, so that ranks on different JDKs agree. */
  private int[] order(int samples) {
    int[] order = IntStream.range(0, samples).toArray();
    if (seed != null) {
      Random random = new Random(seed);
      for (int last = samples - 1; last > 0; last--) {
        int chosen = random.nextInt(last + 1);
        int value = order[chosen];
        order[chosen] = order[last];
        order[last] = value;
      }
    }
    return order;
  }
}
