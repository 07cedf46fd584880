package io.ccl.runtime.comm;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl.MismatchException;
import io.ccl.runtime.membership.Membership;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Compares the ranks' settings as they join, and again in each new world. */
final class SettingsAgreement {
  private SettingsAgreement() {}

  /** Throws if ranks' settings differ, and returns whether any host has more ranks than cores. */
  static boolean reach(Membership world, Map<String, String> terms) {
    int localSize = 0;
    for (int rank = 0; rank < world.size(); rank++) {
      localSize += world.host(rank) == world.host(world.rank()) ? 1 : 0;
    }
    boolean crowded = Oversubscription.areFewerThan(localSize);
    StringBuilder own = new StringBuilder(Boolean.toString(crowded));
    terms.values().forEach(value -> own.append('\0').append(value));
    List<Integer> everyone = IntStream.range(0, world.size()).boxed().toList();
    List<List<String>> all = new ArrayList<>();
    for (byte[] bytes : world.allGather(everyone, own.toString().getBytes(UTF_8))) {
      all.add(List.of(new String(bytes, UTF_8).split("\0", -1)));
    }
    int field = 1;
    for (String name : terms.keySet()) {
      String first = field(all.getFirst(), field);
      for (int rank = 1; rank < all.size(); rank++) {
        if (!field(all.get(rank), field).equals(first)) {
          throw new MismatchException(
              "%s is \"%s\" on rank 0 but \"%s\" on rank %d: give all ranks the same"
                  .formatted(name, first, field(all.get(rank), field), rank)
                  .replaceAll("\\p{Cntrl}", "?"));
        }
      }
      field++;
    }
    return all.stream().anyMatch(fields -> Boolean.parseBoolean(fields.getFirst()));
  }

  private static String field(List<String> fields, int index) {
    return index < fields.size() ? fields.get(index) : "";
  }
}
