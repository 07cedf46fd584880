package mpi;

import static mpi.Ranks.next;
import static mpi.Ranks.numbers;
import static mpi.Ranks.previous;
import static mpi.Ranks.rank;
import static mpi.Ranks.world;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OnFourRanks.class)
class DatatypesTest {
  /** A datatype of ints, beside the plain list of their indices that its definition gives. */
  private record Model(Datatype type, List<Integer> indices) {
    int extent() {
      return Collections.max(indices) - Collections.min(indices) + 1;
    }

    List<Integer> repeated(int start, int count) {
      return IntStream.range(0, count)
          .boxed()
          .flatMap(item -> indices.stream().map(index -> start + item * extent() + index))
          .toList();
    }

    Model derive(Random random) {
      int blocks = 1 + random.nextInt(3);
      int[] lengths = random.ints(blocks, 1, 3).toArray();
      int[] starts = random.ints(blocks, -3, 4).toArray();
      int kind = random.nextInt(4);
      int stride = starts[0];
      if (kind < 2) {
        Arrays.fill(lengths, lengths[0]);
        Arrays.setAll(starts, block -> block * stride);
      }
      List<Integer> all = new ArrayList<>();
      for (int block = 0; block < blocks; block++) {
        all.addAll(repeated(starts[block] * (kind % 2 == 0 ? extent() : 1), lengths[block]));
      }
      Datatype derived =
          switch (kind) {
            case 0 -> Datatype.createVector(blocks, lengths[0], stride, type);
            case 1 -> Datatype.createHVector(blocks, lengths[0], 4 * stride, type);
            case 2 -> Datatype.createIndexed(lengths, starts, type);
            default -> Datatype.Hindexed(lengths, starts, type);
          };
      return new Model(derived, all);
    }
  }

  @Test
  void nestedTypesSelectTheElementsOfTheirDefinition() {
    Random random = new Random(rank());
    int origin = 5000;
    int[] source = numbers(rank(), 2 * origin);
    IntBuffer direct = MPI.newIntBuffer(source.length).put(source);
    for (int trial = 0; trial < 100; trial++) {
      Model model = new Model(MPI.INT, List.of(0));
      for (int depth = random.nextInt(3); depth >= 0; depth--) {
        model = model.derive(random);
      }
      assertEquals(model.extent(), model.type.getExtent());
      assertEquals(Collections.min(model.indices), model.type.getLb());
      int count = 1 + random.nextInt(3);
      int[] expected = model.repeated(origin, count).stream().mapToInt(i -> source[i]).toArray();
      int[] flat = new int[expected.length];
      IntBuffer from = trial % 2 == 0 ? MPI.slice(direct, origin) : MPI.slice(source, origin);
      MPI.COMM_SELF.sendRecv(from, count, model.type, 0, 0, flat, flat.length, MPI.INT, 0, 0);
      assertArrayEquals(expected, flat);
      int sent = random.nextInt(flat.length + 1);
      int[] spread = new int[source.length];
      Status status =
          MPI.COMM_SELF.Sendrecv(
              flat, 0, sent, MPI.INT, 0, 0, spread, origin, count, model.type, 0, 0);
      int[] touched = new int[source.length];
      model.repeated(origin, count).stream().limit(sent).forEach(i -> touched[i] = source[i]);
      assertArrayEquals(touched, spread);
      assertEquals(sent, status.getElements(model.type));
    }
  }

  private static final class Particle extends Struct {
    final int kind = addByte();
    final int position = setOffset(8).addDouble(2);
    final int id = addInt();

    @Override
    protected Fields newData() {
      return new Fields();
    }

    final class Fields extends Data {
      void set(int value) {
        putByte(kind, (byte) value);
        putDouble(position, 1, value / 2.0);
        putInt(id, -value);
      }

      List<Number> get() {
        return List.of(getByte(kind), getDouble(position, 1), getInt(id));
      }
    }
  }

  @Test
  void structsTravelPackedWithoutTheirPadding() {
    Particle particle = new Particle();
    assertEquals(32, particle.getExtent());
    byte[] particles = new byte[64];
    particle.<Particle.Fields>getData(particles, 1).set(rank() + 1);
    byte[] packed = new byte[world().packSize(2, particle.getType())];
    assertEquals(42, world().pack(particles, 2, particle.getType(), packed, 0));
    world()
        .sendRecv(
            packed, 42, MPI.PACKED, next(), 0, particles, 2, particle.getType(), previous(), 0);
    int value = previous() + 1;
    assertEquals(
        List.of((byte) value, value / 2.0, -value),
        particle.<Particle.Fields>getData(particles, 1).get());
  }
}
