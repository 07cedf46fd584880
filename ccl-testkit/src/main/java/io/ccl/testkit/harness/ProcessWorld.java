package io.ccl.testkit.harness;

import io.ccl.CclOptions;
import io.ccl.testkit.calls.Call;
import io.ccl.testkit.calls.Leeway;
import io.ccl.testkit.calls.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** One job among processes, which may be in other jobs as well. */
final class ProcessWorld implements Rig, Caller {
  private final List<RankProcess> processes;
  private final Crew crew;
  private final Scratch rendezvous = Scratch.create();

  ProcessWorld(Subject subject, List<RankProcess> processes, CclOptions options) {
    this.processes = processes;
    this.crew = new Crew(processes.size(), subject.deadline());
    try {
      crew.each(
          rank -> {
            List<String> settings = new ArrayList<>();
            World.joining(options, rank, processes.size(), rendezvous)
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
  public List<Outcome> call(Call call, Leeway leeway) {
    List<String> words = Stream.concat(call.words().stream(), Stream.of(leeway.name())).toList();
    return crew.map(
        rank -> {
          List<String> answer = ask(rank, "call", words);
          return new Outcome(answer.get(0), Long.parseLong(answer.get(1)), answer.get(2));
        });
  }

  @Override
  public void close() {
    crew.each(rank -> ask(rank, "close", List.of()));
    discard();
  }

  @Override
  public void discard() {
    crew.close();
    Crew.quietly(rendezvous::close);
  }

  private List<String> ask(int rank, String command, List<String> arguments) {
    Stream<String> head = Stream.of(command, rendezvous.path().toString());
    return processes.get(rank).ask(Stream.concat(head, arguments.stream()).toList());
  }
}
