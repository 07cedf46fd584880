package io.ccl.runtime.membership;

import io.ccl.internal.CclRuntime;
import io.ccl.runtime.bootstrap.Admission;
import io.ccl.runtime.bootstrap.Application;
import io.ccl.runtime.bootstrap.GuestMessage;
import io.ccl.runtime.bootstrap.SizeLimits;
import io.ccl.runtime.net.ControlConnection;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.Succession;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The processes that wait at this rank to join the job, and the admissions that the job has
 * decided. An applicant keeps its place for as long as it repeats its application.
 */
final class Admissions {
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Applicant(
      ControlConnection link, Roster.Entry entry, byte[] tokenKey, long heardAt) {}

  SizeLimits limits = SizeLimits.NONE;

  /** Why no newcomer can come, as text that follows {@code since}, or empty if one can. */
  String obstacle = "its ranks are threads, or it began alone and without CCL_ELASTIC";

  /** The job ranks of the latest world that the program has been given. */
  List<Integer> previous = List.of();

  private final RankJob job;

  // Both are by the id of a process's entry.
  private final Map<Long, Applicant> applicants = new LinkedHashMap<>();
  private final Map<Long, Admission> admitted = new HashMap<>();

  private volatile int waiting;

  Admissions(RankJob job) {
    this.job = job;
  }

  /** Returns how many wait at this rank. It needs no lock. */
  int waiting() {
    return waiting;
  }

  /** Returns how many wait at this rank for whom a communicator has room. It needs no lock. */
  int admissible(MembershipView view) {
    int room =
        Math.min(limits.most() - view.size, Roster.MAX_JOB_RANKS - job.directory.nextJobRank());
    return view.isWorld ? Math.clamp(room, 0, waiting) : 0;
  }

  Optional<String> whyClosed() {
    if (job.directory.nextJobRank() >= Roster.MAX_JOB_RANKS) {
      return Optional.of(
          "it has had " + Roster.MAX_JOB_RANKS + " processes, which is the limit; restart it");
    }
    return waiting >= CclRuntime.MAX_RANKS
        ? Optional.of(waiting + " processes are waiting already")
        : Optional.empty();
  }

  void add(ControlConnection link, Roster.Entry entry, byte[] tokenKey) {
    applicants.put(entry.id(), new Applicant(link, entry, tokenKey, job.now()));
    tellTheAdmitted();
    job.observer.changed();
  }

  void remove(ControlConnection link) {
    applicants.values().removeIf(applicant -> applicant.link.equals(link));
    waiting = applicants.size();
  }

  /** Returns those that wait here. It drops the silent, which the job would have to wait for. */
  List<Roster.Entry> applicants() {
    applicants.values().removeIf(it -> job.now() - it.heardAt > Application.TURN_NANOS);
    waiting = applicants.size();
    return applicants.values().stream().map(Applicant::entry).toList();
  }

  /** Returns the leader's proposal: the survivors, and as many of the applicants as may join. */
  Succession propose(MembershipView view, BitSet survivors, List<Roster.Entry> offered) {
    List<Roster.Member> newcomers = new ArrayList<>();
    if (offered.isEmpty()) {
      return new Succession(survivors, newcomers);
    }
    Map<Long, BitSet> localRanks = new HashMap<>();
    Set<Long> known = new HashSet<>(admitted.keySet());
    for (int member = 0; member < view.size; member++) {
      Roster.Entry entry = job.directory.entry(view.jobRank(member));
      known.add(entry.id());
      if (survivors.get(member)) {
        localRanks.computeIfAbsent(entry.host(), _ -> new BitSet()).set(entry.localRank());
      }
    }
    for (Roster.Entry entry : offered) {
      int jobRank = job.directory.nextJobRank() + newcomers.size();
      boolean fits =
          survivors.cardinality() + newcomers.size() < limits.most()
              && jobRank < Roster.MAX_JOB_RANKS;
      if (fits && known.add(entry.id())) {
        BitSet taken = localRanks.computeIfAbsent(entry.host(), _ -> new BitSet());
        int localRank = taken.nextClearBit(0);
        taken.set(localRank);
        newcomers.add(new Roster.Member(jobRank, entry.withLocalRank(localRank)));
      }
    }
    return new Succession(survivors, newcomers);
  }

  /** Takes the first membership that has some newcomers. */
  void opened(MembershipView view) {
    Admission admission =
        new Admission(
            job.directory.jobId(), view.id, view.members(), view.voters, previous, limits);
    for (Roster.Member member : admission.members().subList(view.voters, view.size)) {
      admitted.put(member.entry().id(), admission);
    }
    tellTheAdmitted();
  }

  void forget(Roster.Entry entry) {
    admitted.remove(entry.id());
  }

  private void tellTheAdmitted() {
    for (Applicant applicant : List.copyOf(applicants.values())) {
      Admission admission = admitted.get(applicant.entry.id());
      if (admission != null) {
        applicant.link.send(
            GuestMessage.Admit.of(admission, job.directory.key(), applicant.tokenKey).toBytes());
        applicants.remove(applicant.entry.id());
      }
    }
    waiting = applicants.size();
  }
}
