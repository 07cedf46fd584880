package io.ccl.testkit.calls;

import io.ccl.testkit.data.Data;
import io.ccl.testkit.data.Storage;
import io.ccl.testkit.data.Values;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/**
 * One collective call of all ranks, described fully enough to repeat it.
 *
 * @param count the elements in one block
 */
public record TestCall(
    int ranks,
    TestOperation operation,
    long count,
    int root,
    Layout layout,
    Values values,
    boolean async,
    int seed) {
  public TestCall {
    root = operation.hasRoot() ? root % ranks : 0;
  }

  public TestCall withShape(int newRanks, long newCount, int newRoot) {
    return new TestCall(newRanks, operation, newCount, newRoot, layout, values, async, seed);
  }

  Data data() {
    return new Data(
        operation.type(), operation.op(), operation.reduces() ? values : Values.RAW, ranks, seed);
  }

  /** Serializes this call for another process, which reads it with {@link #parse}. */
  public List<String> words() {
    return Stream.of(
            ranks,
            TestOperation.all().indexOf(operation),
            count,
            root,
            layout.inPlace(),
            layout.offset(),
            layout.storage(),
            layout.mixed(),
            values,
            async,
            seed)
        .map(String::valueOf)
        .toList();
  }

  public static TestCall parse(Iterator<String> words) {
    return new TestCall(
        Integer.parseInt(words.next()),
        TestOperation.all().get(Integer.parseInt(words.next())),
        Long.parseLong(words.next()),
        Integer.parseInt(words.next()),
        new Layout(
            Boolean.parseBoolean(words.next()),
            Integer.parseInt(words.next()),
            Storage.valueOf(words.next()),
            Boolean.parseBoolean(words.next())),
        Values.valueOf(words.next()),
        Boolean.parseBoolean(words.next()),
        Integer.parseInt(words.next()));
  }

  @Override
  public String toString() {
    return "%s%s on %d ranks, count %d%s, %s, %s data %d"
        .formatted(
            async ? "async " : "",
            operation,
            ranks,
            count,
            operation.hasRoot() ? ", root " + root : "",
            layout,
            data().values(),
            seed);
  }
}
