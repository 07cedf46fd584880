package io.ccl.testkit.harness;

import io.ccl.CclOptions;
import io.ccl.testkit.calls.CallOutcome;
import io.ccl.testkit.calls.TestCall;
import io.ccl.testkit.calls.Tolerance;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A world whose ranks are processes. One process may be a rank of several such worlds. */
final class ProcessWorld implements OpenRanks, CallRunner {
  private final List<RankProcess> processes;
  private final RankThreads threads;
  private final TempDirectory rendezvous = TempDirectory.create();

  ProcessWorld(BackendUnderTest underTest, List<RankProcess> processes, CclOptions options) {
    this.processes = processes;
    this.threads = new RankThreads(processes.size(), underTest.deadline());
    try {
      threads.each(
          rank -> {
            List<String> settings = new ArrayList<>();
            ThreadWorld.joinOptions(options, rank, processes.size(), rendezvous)
                .settings()
                .forEach((name, value) -> settings.addAll(List.of(name, value)));
            ask(rank, "join", settings);
          });
    } catch (RuntimeException | AssertionError failure) {
      discard();
      throw failure;
    }
  }

  @Override
  public List<CallOutcome> call(TestCall call, Tolerance tolerance) {
    List<String> words = Stream.concat(call.words().stream(), Stream.of(tolerance.name())).toList();
    return threads.map(
        rank -> {
          List<String> answer = ask(rank, "call", words);
          return new CallOutcome(answer.get(0), Long.parseLong(answer.get(1)), answer.get(2));
        });
  }

  @Override
  public void close() {
    threads.each(rank -> ask(rank, "close", List.of()));
    discard();
  }

  @Override
  public void discard() {
    threads.close();
    RankThreads.quietly(rendezvous::close);
  }

  private List<String> ask(int rank, String command, List<String> arguments) {
    Stream<String> head = Stream.of(command, rendezvous.path().toString());
    return processes.get(rank).ask(Stream.concat(head, arguments.stream()).toList());
  }
}
