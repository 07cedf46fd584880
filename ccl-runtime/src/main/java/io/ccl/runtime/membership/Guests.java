package io.ccl.runtime.membership;

import io.ccl.runtime.bootstrap.GuestMessage;
import io.ccl.runtime.bootstrap.JoinMessage;
import io.ccl.runtime.bootstrap.ProcessInfo;
import io.ccl.runtime.bootstrap.RankReport;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.FailureCause;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A rank's side of its connections with guests, as {@link GuestMessage} describes them. It turns
 * away a process that could not work in this job before any other rank hears of it.
 */
final class Guests implements ControlReactor.Handler {
  /** What this rank compares a guest with, and the key that the guest has proved. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Config(ProcessInfo self, List<GuestMessage.Term> terms, byte[] tokenKey, String jobName) {}

  private final RankJob job;
  private final Config config;

  /** The latest accepted application on each connection. */
  private final Map<ControlConnection, GuestMessage.Apply> applying = new HashMap<>();

  Guests(RankJob job, Config config) {
    this.job = job;
    this.config = config;
  }

  @Override
  public void opened(ControlConnection link) {
    if (link.peer() != ControlSession.GUEST) {
      String text =
          "a job is already running at this rendezvous. To join it, set CCL_RANK=new or"
              + " CCL_ELASTIC=true, with this release of ccl; to start another, choose another"
              + " CCL_RENDEZVOUS";
      link.send(new JoinMessage.Stop(FailureCause.of(FailureCause.Kind.REFUSAL, text)).toBytes());
    }
  }

  @Override
  public void received(ControlConnection link, byte[] payload) throws ProtocolException {
    if (link.peer() != ControlSession.GUEST) {
      return;
    }
    GuestMessage.Apply earlier = applying.get(link);
    switch (GuestMessage.parse(payload)) {
      case GuestMessage.Apply _ when job.latestWorld().isLeaving() -> {
        link.close();
        ended(link, null);
      }
      case GuestMessage.Apply apply -> answer(link, apply);
      case GuestMessage.Listening listening when earlier != null ->
          job.admissions.add(
              link, earlier.process().entry(earlier.id(), listening.address()), config.tokenKey);
      case GuestMessage.Query query -> link.send(answer(query).toBytes());
      default -> throw new ProtocolException("a guest sent a message out of order");
    }
  }

  @Override
  public void ended(ControlConnection link, @Nullable IOException cause) {
    applying.remove(link);
    job.admissions.remove(link);
  }

  private void answer(ControlConnection link, GuestMessage.Apply apply) {
    InetAddress own = job.directory.address(job.rank).getAddress();
    boolean near = apply.process().network().equals(config.self.network());
    Optional<String> refusal =
        otherBuild(apply.process())
            .or(() -> otherTerms(apply.terms()))
            .or(job.admissions::whyClosed);
    if (refusal.isEmpty() && own.isLoopbackAddress() && !near) {
      refusal =
          Optional.of(
              "it formed on one host, and listens on loopback; start it with CCL_INTERFACE set to"
                  + " an interface that other hosts can reach");
    }
    if (refusal.isPresent()) {
      link.send(new GuestMessage.Refuse(refusal.get()).toBytes());
    } else {
      applying.put(link, apply);
      link.send(new GuestMessage.Listen(near ? own : null).toBytes());
    }
  }

  private Optional<String> otherBuild(ProcessInfo guest) {
    return config.self.buildConflict("the job", guest, "this process");
  }

  private Optional<String> otherTerms(List<GuestMessage.Term> theirs) {
    for (int i = 0; i < config.terms.size(); i++) {
      GuestMessage.Term term = config.terms.get(i);
      String value = i < theirs.size() ? theirs.get(i).value() : "";
      if (!value.equals(term.value())) {
        return Optional.of(
            "%s is \"%s\" in the job but \"%s\" here: give all ranks the same"
                .formatted(term.name(), term.value(), value));
      }
    }
    return Optional.empty();
  }

  private GuestMessage answer(GuestMessage.Query query) {
    Optional<String> refusal = otherBuild(query.process());
    if (refusal.isPresent()) {
      return new GuestMessage.Refuse(refusal.get());
    }
    List<RankReport.LatestCall> calls = new ArrayList<>();
    for (MembershipView view : job.views()) {
      view.log
          .find(view.log.latest())
          .ifPresent(
              call ->
                  calls.add(
                      new RankReport.LatestCall(
                          view.id,
                          call.number(),
                          view.names.call(call) + view.names.where(),
                          Math.max(0, job.now() - call.startNanos()))));
    }
    MembershipView world = job.latestWorld();
    Throwable failure = world.isReconfiguring ? null : world.failure();
    return new GuestMessage.Report(
        new RankReport(
            job.directory.jobId(),
            config.jobName,
            config.self.network(),
            query.withMembers() ? world.members() : List.of(),
            job.admissions.waiting(),
            failure == null ? "" : String.valueOf(failure.getMessage()),
            calls,
            job.blocked.current()));
  }
}
