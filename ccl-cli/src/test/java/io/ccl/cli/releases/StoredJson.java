package io.ccl.cli.releases;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;

/** Compares JSON that is written today with what release 1.0.0 wrote. */
final class StoredJson {
  static final Path STORED = Path.of("src/test/releases/1.0.0");

  private StoredJson() {}

  static JsonNode read(Path file) throws IOException {
    return new ObjectMapper().readTree(file.toFile());
  }

  /**
   * Checks that every stored field is still there, with its value. Fields may be added.
   *
   * @param varying the fields whose values differ between runs, and need only keep their JSON type
   */
  static void assertKeeps(JsonNode stored, JsonNode today, Set<String> varying) {
    compare("", "", stored, today, varying);
  }

  private static void compare(
      String path, String name, JsonNode stored, JsonNode today, Set<String> varying) {
    assertEquals(stored.getNodeType(), today.getNodeType(), path);
    assertEquals(stored.isIntegralNumber(), today.isIntegralNumber(), path + " is a whole number");
    if (stored.isObject()) {
      for (var field : stored.properties()) {
        String key = field.getKey();
        compare(path + "/" + key, key, field.getValue(), today.path(key), varying);
      }
    } else if (stored.isArray()) {
      assertEquals(stored.size(), today.size(), "the length of " + path);
      for (int i = 0; i < stored.size(); i++) {
        compare(path + "/" + i, name, stored.get(i), today.get(i), varying);
      }
    } else if (!varying.contains(name)) {
      assertEquals(stored, today, path);
    }
  }
}
