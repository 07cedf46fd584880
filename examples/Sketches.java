import io.ccl.Ccl;
import io.ccl.Communicator;
import io.ccl.ObjectCodec;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.stream.LongStream;
import org.apache.datasketches.hll.HllSketch;
import org.apache.datasketches.hll.HllUnion;

/**
 * Merges objects: each rank reads a part of a log of visits, and all learn how many distinct users
 * there were, from an Apache DataSketches sketch, and which visits took longest.
 *
 * <p>{@code examples/with . -np 3 Sketches}
 */
public final class Sketches {
  private static final long VISITS = 1_000_000;
  private static final long USERS = 250_000;
  private static final int LOG2_BUCKETS = 12;
  private static final int TOP = 3;

  private static final ObjectCodec<HllSketch> SKETCHES =
      ObjectCodec.of(HllSketch::toCompactByteArray, HllSketch::heapify);

  private static final ObjectCodec<long[]> LONGS =
      ObjectCodec.of(Sketches::toBytes, Sketches::fromBytes);

  private Sketches() {}

  public static void main(String[] arguments) {
    try (Communicator world = Ccl.join()) {
      HllSketch users = new HllSketch(LOG2_BUCKETS);
      visitsOf(world).forEach(visit -> users.update(visit % USERS));
      long[] longest = top(visitsOf(world).map(Sketches::microseconds));

      HllSketch allUsers = world.objects(SKETCHES).allReduce(users, Sketches::union);
      long[] longestOfAll =
          world
              .objects(LONGS)
              .allReduce(
                  longest, (a, b) -> top(LongStream.concat(LongStream.of(a), LongStream.of(b))));

      if (world.rank() == 0) {
        // Unlike getEstimate, this estimate does not depend on how the sketch was put together.
        System.out.printf(
            "result: about %.1f users; the longest visits took %s ms%n",
            allUsers.getCompositeEstimate(),
            LongStream.of(longestOfAll).mapToObj(time -> time / 1000.0).toList());
      }
    }
  }

  private static HllSketch union(HllSketch left, HllSketch right) {
    HllUnion union = new HllUnion(LOG2_BUCKETS);
    union.update(left);
    union.update(right);
    return union.getResult();
  }

  private static long[] top(LongStream values) {
    return values.boxed().sorted(Comparator.reverseOrder()).limit(TOP).mapToLong(v -> v).toArray();
  }

  private static LongStream visitsOf(Communicator world) {
    return LongStream.range(0, VISITS).filter(visit -> visit % world.size() == world.rank());
  }

  /** Returns a made-up duration. No two visits have the same. */
  private static long microseconds(long visit) {
    return visit * 7919 % VISITS;
  }

  private static byte[] toBytes(long[] values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * Long.BYTES);
    bytes.asLongBuffer().put(values);
    return bytes.array();
  }

  private static long[] fromBytes(byte[] bytes) {
    long[] values = new long[bytes.length / Long.BYTES];
    ByteBuffer.wrap(bytes).asLongBuffer().get(values);
    return values;
  }
}
