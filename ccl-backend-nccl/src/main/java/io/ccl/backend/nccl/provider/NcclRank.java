package io.ccl.backend.nccl.provider;

import io.ccl.CclException;
import io.ccl.DataType;
import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.collectives.NcclAgreement;
import io.ccl.backend.nccl.collectives.NcclCollectives;
import io.ccl.backend.nccl.cuda.CudaRank;
import io.ccl.spi.Group;
import io.ccl.spi.NativeCollectives;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankDevice;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The backend {@code nccl}, opened for one rank.
 *
 * @param oversubscribed whether this host has more ranks than this process sees GPUs
 */
record NcclRank(
    Nccl nccl, CudaRank cuda, NcclAgreement agreement, boolean mustEncrypt, boolean oversubscribed)
    implements RankBackend {
  @Override
  public <T> RankDevice<T> device(DataType<T> type) {
    return cuda.device(type);
  }

  @Override
  public boolean supports(DataType<?> type) {
    return cuda.supports(type);
  }

  @Override
  public Optional<NativeCollectives> nativeCollectives(Group group) {
    if (mustEncrypt && IntStream.range(0, group.size()).map(group::host).distinct().count() > 1) {
      throw new CclException(
          "TLS was asked for, but NCCL does not encrypt what it sends between hosts: use the"
              + " backend cuda, or do without TLS");
    }
    try {
      return Optional.of(NcclCollectives.open(nccl, cuda, agreement, group));
    } catch (CclException e) {
      // A subclass means that a peer or a timeout was the cause, so the advice would not apply.
      if (!oversubscribed || e.getClass() != CclException.class) {
        throw e;
      }
      throw new CclException(
          e.getMessage()
              + ". This host has more ranks than visible cards; ranks can share one on the backend"
              + " cuda, or from NCCL 2.30 with NCCL_MULTI_RANK_GPU_ENABLE=1",
          e);
    }
  }

  @Override
  public <E> Optional<E> extension(Class<E> type) {
    return cuda.extension(type);
  }

  @Override
  public void close() {
    cuda.close();
  }
}
