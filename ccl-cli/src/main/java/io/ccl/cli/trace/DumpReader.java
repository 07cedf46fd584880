package io.ccl.cli.trace;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.ccl.cli.support.Text;
import io.ccl.cli.support.UsageException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Reads dumps, trusting nothing in them. Keys that it does not know are ignored. */
final class DumpReader {
  static final int MAX_BYTES = 8 << 20;
  private static final int VERSION = 1;
  private static final int MAX_RANKS = 1 << 20;
  private static final int MAX_TEXT = 4096;

  /** Small enough that no sum or difference of two overflows. */
  private static final long MAX_NUMBER = Long.MAX_VALUE / 2;

  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .build();

  /** Deduplicates arguments to save memory, since a large job's ranks repeat the same few calls. */
  private final Map<Dump.Arguments, Dump.Arguments> seen = new HashMap<>();

  /**
   * Returns the dump in these bytes.
   *
   * @throws UsageException with what is wrong, worded to follow the file's name
   */
  Dump read(byte[] bytes) {
    UsageException.unless(bytes.length <= MAX_BYTES, "is too large to be a ccl trace");
    JsonNode root = parse(bytes);
    UsageException.unless(!root.isMissingNode(), "is empty");
    UsageException.unless(root.path("format").asText().equals("ccl-trace"), "is not a ccl trace");
    long version = number(root, "version", 1, MAX_NUMBER);
    UsageException.unless(
        version == VERSION,
        "has version " + version + " of the trace format; read it with the ccl that wrote it");
    int size = (int) number(root, "size", 1, MAX_RANKS);
    JsonNode failure = root.path("failure");
    return new Dump(
        text(root, "job"),
        text(root, "communicator"),
        (int) number(root, "jobRank", 0, Integer.MAX_VALUE),
        (int) number(root, "rank", 0, size - 1),
        size,
        text(root, "host"),
        number(root, "pid", 0, MAX_NUMBER),
        number(root, "writtenAt", 0, MAX_NUMBER),
        failure.isNull() || failure.isMissingNode()
            ? null
            : text(failure, "type") + ": " + text(failure, "message"),
        calls(root.path("calls")));
  }

  private static JsonNode parse(byte[] bytes) {
    try {
      return JSON.readTree(bytes);
    } catch (IOException e) {
      String head = new String(bytes, 0, Math.min(bytes.length, 200), StandardCharsets.ISO_8859_1);
      UsageException.unless(
          head.contains("ccl-trace") || e instanceof JsonEOFException, "is not a ccl trace");
      String where =
          e instanceof JsonProcessingException damage && damage.getLocation() != null
              ? " at line " + damage.getLocation().getLineNr()
              : "";
      throw new UsageException("is cut short or damaged" + where + "; copy it again");
    }
  }

  private List<Dump.Call> calls(JsonNode array) {
    require(array.isArray(), "calls", "a list");
    List<Dump.Call> calls = new ArrayList<>();
    for (JsonNode call : array) {
      long number = number(call, "number", 1, MAX_NUMBER);
      require(
          calls.isEmpty() || number == calls.getLast().number() + 1,
          "number",
          "one more than in the call before");
      Dump.Arguments arguments =
          new Dump.Arguments(
              text(call, "operation"),
              text(call, "type"),
              text(call, "op"),
              number(call, "count", -1, Long.MAX_VALUE),
              number(call, "root", -1, MAX_RANKS),
              text(call, "detail"));
      String stamp = text(call, "stamp");
      require(
          stamp.length() == 16 && stamp.chars().allMatch(HexFormat::isHexDigit),
          "stamp",
          "16 hexadecimal digits");
      require(call.path("ended").isBoolean(), "ended", "true or false");
      calls.add(
          new Dump.Call(
              number,
              seen.computeIfAbsent(arguments, same -> same),
              HexFormat.fromHexDigitsToLong(stamp),
              number(call, "start", 0, MAX_NUMBER),
              number(call, "duration", 0, MAX_NUMBER),
              call.path("ended").booleanValue()));
    }
    return calls;
  }

  private static long number(JsonNode object, String key, long least, long most) {
    JsonNode value = object.path(key);
    boolean whole = value.isIntegralNumber() && value.canConvertToLong();
    if (!whole || value.longValue() < least || value.longValue() > most) {
      throw damaged(
          key, "a whole number from " + least + (most < MAX_NUMBER ? " to " + most : " up"));
    }
    return value.longValue();
  }

  private static String text(JsonNode object, String key) {
    require(object.path(key).isTextual(), key, "text");
    String text = object.path(key).textValue();
    return Text.line(text.length() > MAX_TEXT ? text.substring(0, MAX_TEXT) + "..." : text);
  }

  private static void require(boolean valid, String key, String expected) {
    if (!valid) {
      throw damaged(key, expected);
    }
  }

  private static UsageException damaged(String key, String expected) {
    return new UsageException("is damaged: \"" + key + "\" must be " + expected);
  }
}
