package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.internal.JobStatus;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Asks a running job for its status. It gets the members from the first rank that answers, and then
 * asks each of them directly, so that no paused rank can hide another.
 */
public final class StatusClient implements ControlReactor.Handler {
  private static final int MOST_AT_ONCE = 256;

  private final ProcessInfo self;
  private final RunningJobs rendezvous;
  private final byte[] tokenKey;
  private final ControlReactor reactor;
  private final GuestConnector connector;
  private final long limitNanos;
  private final Map<ControlConnection, Integer> asked = new HashMap<>();
  private final Map<Integer, RankReport> reports = new HashMap<>();
  private final Map<Integer, JobStatus.State> absent = new HashMap<>();
  private @Nullable RankReport first;
  private @Nullable String refusal;

  private StatusClient(Settings settings, ControlReactor reactor, Duration limit) {
    this.self = ProcessInfo.ofThisProcess(settings);
    this.rendezvous =
        RunningJobs.at(settings, self)
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        "a job is asked with CCL_RENDEZVOUS and CCL_TOKEN"));
    this.tokenKey = Hmac.ofToken(settings.text("token").orElseThrow());
    this.reactor = reactor;
    this.connector = new GuestConnector(reactor, tokenKey);
    this.limitNanos = limit.toNanos();
  }

  /**
   * Returns the status of the job at the settings' rendezvous. Each rank has this long to answer.
   */
  public static JobStatus ask(Settings settings, Duration limit) {
    try (ControlReactor reactor = new ControlReactor(ControlSession.GUEST, false)) {
      StatusClient client = new StatusClient(settings, reactor, limit);
      return client.askAll(client.askFirst());
    } catch (IOException e) {
      throw new CclException("cannot ask for the job's status: " + e, e);
    }
  }

  /** Returns whether a job that has this token is running at the settings' rendezvous. */
  public static boolean isRunning(Settings settings, Duration limit) {
    try (ControlReactor reactor = new ControlReactor(ControlSession.GUEST, false)) {
      StatusClient client = new StatusClient(settings, reactor, limit);
      client.findFirst();
      return client.first != null || client.refusal != null;
    } catch (IOException e) {
      throw new CclException("cannot look for a running job: " + e, e);
    }
  }

  private void findFirst() throws IOException {
    try {
      connector.connect(rendezvous.find());
    } catch (IOException e) {
      connector.lastError = String.valueOf(e.getMessage());
    }
    pollUntil(() -> first != null || refusal != null || connector.isIdle());
  }

  private RankReport askFirst() throws IOException {
    findFirst();
    if (first == null) {
      String why =
          refusal != null
              ? refusal
              : connector.mismatch != null ? connector.mismatch : connector.lastError;
      throw new CclException("no job answers " + rendezvous.describe() + ": " + why);
    }
    return first;
  }

  private JobStatus askAll(RankReport job) throws IOException {
    Queue<Roster.Member> unasked = new ArrayDeque<>(job.members());
    while (!unasked.isEmpty()) {
      while (!unasked.isEmpty() && asked.size() < MOST_AT_ONCE) {
        ask(unasked.remove(), job.network().equals(self.network()));
      }
      pollUntil(asked::isEmpty);
      asked.keySet().forEach(ControlConnection::close);
      asked.clear();
    }
    return StatusAnalysis.of(job, reports, absent);
  }

  private void ask(Roster.Member member, boolean sharesLoopback) {
    InetSocketAddress address = member.entry().address();
    if (address.getAddress().isLoopbackAddress() && !sharesLoopback) {
      throw new CclException(
          "the job's ranks listen only on their host's loopback: ask it from there");
    }
    try {
      asked.put(reactor.call(address, ControlSession.guestKey(tokenKey)), member.jobRank());
    } catch (IOException e) {
      recordAbsence(member.jobRank(), e);
    }
  }

  private void pollUntil(BooleanSupplier done) throws IOException {
    long start = System.nanoTime();
    for (long waited = 0; !done.getAsBoolean() && waited < limitNanos; ) {
      reactor.await(limitNanos - waited);
      reactor.dispatch(this);
      waited = Thread.currentThread().isInterrupted() ? limitNanos : System.nanoTime() - start;
    }
  }

  @Override
  public void opened(ControlConnection link) {
    link.send(new GuestMessage.Query(self, !asked.containsKey(link)).toBytes());
  }

  @Override
  public void received(ControlConnection link, byte[] payload) throws ProtocolException {
    GuestMessage message = GuestMessage.parse(payload);
    Integer jobRank = asked.remove(link);
    if (message instanceof GuestMessage.Refuse(String reason)) {
      refusal = reason;
    } else if (!(message instanceof GuestMessage.Report(RankReport report))) {
      throw new ProtocolException("a rank sent a message out of order");
    } else if (jobRank == null) {
      first = first == null ? report : first;
      connector.keepOnly(link);
    } else if (jobRank == link.peer() && first != null && report.job() == first.job()) {
      reports.put(jobRank, report);
    } else {
      absent.put(jobRank, JobStatus.State.GONE);
    }
    link.close();
  }

  @Override
  public void ended(ControlConnection link, @Nullable IOException cause) {
    connector.ended(link, cause);
    Integer jobRank = asked.remove(link);
    if (jobRank != null) {
      recordAbsence(jobRank, cause);
    }
  }

  private void recordAbsence(int jobRank, @Nullable IOException cause) {
    boolean portIsLost = cause instanceof ConnectException || cause instanceof ProtocolException;
    absent.put(jobRank, portIsLost ? JobStatus.State.GONE : JobStatus.State.SILENT);
  }
}
