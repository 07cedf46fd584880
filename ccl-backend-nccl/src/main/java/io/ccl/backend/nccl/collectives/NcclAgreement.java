package io.ccl.backend.nccl.collectives;

import io.ccl.CclException;
import io.ccl.backend.nccl.binding.Nccl;
import io.ccl.backend.nccl.binding.NcclAbi;
import io.ccl.spi.Group;
import io.ccl.spi.Settings;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;

/**
 * The settings that must be equal on all ranks for their NCCL calls to match.
 *
 * @param checksCalls whether the ranks check on the host, before each call, that they are making
 *     the same call
 * @param pieceBytes the most bytes of a buffer that one NCCL call covers
 */
public record NcclAgreement(int version, boolean checksCalls, long pieceBytes) {
  private static final String CHECK = "nccl.check";
  private static final String PIECE = "nccl.piece";

  /** The names of the settings that this package reads. */
  public static final Set<String> SETTINGS = Set.of(CHECK, PIECE);

  /** Returns this rank's values. */
  public static NcclAgreement of(Nccl nccl, Settings settings) {
    return new NcclAgreement(
        nccl.version(), settings.flag(CHECK, true), settings.bytes(PIECE, 512L << 20));
  }

  /**
   * Returns rank 0's unique id on every rank, or throws on every rank if any two ranks' values
   * differ.
   */
  byte[] share(Group group, byte[] uniqueId) {
    byte[] values = toString().getBytes(StandardCharsets.US_ASCII);
    List<byte[]> all =
        group.allGather(
            ByteBuffer.allocate(uniqueId.length + values.length).put(uniqueId).put(values).array());
    for (int rank = 1; rank < all.size(); rank++) {
      if (!values(all.get(rank)).equals(values(all.getFirst()))) {
        throw new CclException(
            "rank 0 has %s, but rank %d has %s: make them the same on every rank"
                .formatted(values(all.getFirst()), rank, values(all.get(rank))));
      }
    }
    byte[] first = new byte[NcclAbi.UNIQUE_ID_BYTES];
    ByteBuffer.wrap(all.getFirst()).get(first);
    return first;
  }

  @Override
  public String toString() {
    return "NCCL %s, %s=%s, %s=%s"
        .formatted(
            NcclAbi.versionText(version),
            Settings.variable(CHECK),
            checksCalls,
            Settings.variable(PIECE),
            pieceBytes);
  }

  private static String values(byte[] message) {
    int start = NcclAbi.UNIQUE_ID_BYTES;
    return new String(message, start, message.length - start, StandardCharsets.US_ASCII);
  }
}
