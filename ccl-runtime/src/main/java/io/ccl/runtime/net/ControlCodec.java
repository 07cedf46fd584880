package io.ccl.runtime.net;

import static io.ccl.internal.CclRuntime.MAX_RANKS;
import static io.ccl.spi.Group.MAX_GATHER_BYTES;

import io.ccl.runtime.net.ControlMessage.Accept;
import io.ccl.runtime.net.ControlMessage.Blocked;
import io.ccl.runtime.net.ControlMessage.CallsMatch;
import io.ccl.runtime.net.ControlMessage.CompareCalls;
import io.ccl.runtime.net.ControlMessage.Deadlock;
import io.ccl.runtime.net.ControlMessage.Decided;
import io.ccl.runtime.net.ControlMessage.Failed;
import io.ccl.runtime.net.ControlMessage.GatherPart;
import io.ccl.runtime.net.ControlMessage.GatherResult;
import io.ccl.runtime.net.ControlMessage.GatherTimeout;
import io.ccl.runtime.net.ControlMessage.GroupStatus;
import io.ccl.runtime.net.ControlMessage.Leave;
import io.ccl.runtime.net.ControlMessage.LogReport;
import io.ccl.runtime.net.ControlMessage.LogRequest;
import io.ccl.runtime.net.ControlMessage.NoQuorum;
import io.ccl.runtime.net.ControlMessage.PeerLost;
import io.ccl.runtime.net.ControlMessage.Ping;
import io.ccl.runtime.net.ControlMessage.Promise;
import io.ccl.runtime.net.ControlMessage.Propose;
import io.ccl.runtime.net.ControlMessage.RankStatus;
import io.ccl.runtime.net.ControlMessage.Reply;
import io.ccl.runtime.net.ControlMessage.Wait;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallRecord;
import io.ccl.runtime.trace.CallSignature;
import java.net.ProtocolException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Encodes control messages. The times of calls are left out: they are by a local clock. */
public final class ControlCodec {
  private static final int FAILED = 1;
  private static final int LEAVE = 2;
  private static final int COMPARE_CALLS = 3;
  private static final int LOG_REQUEST = 4;
  private static final int LOG_REPORT = 5;
  private static final int GROUP_STATUS = 6;
  private static final int CALLS_MATCH = 7;
  private static final int GATHER_PART = 8;
  private static final int GATHER_RESULT = 9;
  private static final int GATHER_TIMEOUT = 10;
  private static final int PROMISE = 11;
  private static final int PING = 12;
  private static final int PROPOSE = 13;
  private static final int ACCEPT = 14;
  private static final int DECIDED = 15;
  private static final int NO_QUORUM = 16;
  private static final int PEER_LOST = 17;
  private static final int BLOCKED = 18;
  private static final int DEADLOCK = 19;

  private ControlCodec() {}

  public static Encoder write(ControlMessage message, Encoder out) {
    return switch (message) {
      case Failed it -> it.cause().write(out.tag(FAILED));
      case PeerLost it -> it.cause().write(out.tag(PEER_LOST));
      case Leave it -> writeLeave(it, out.tag(LEAVE));
      case CompareCalls it ->
          writeReport(it.own(), out.tag(COMPARE_CALLS)).tag(it.reply().ordinal());
      case LogRequest it -> out.tag(LOG_REQUEST).int64(it.from());
      case LogReport it -> writeReport(it, out.tag(LOG_REPORT));
      case GroupStatus it ->
          out.tag(GROUP_STATUS).list(it.statuses(), each -> writeStatus(each, out));
      case CallsMatch it -> out.tag(CALLS_MATCH).int64(it.call());
      case GatherPart it -> out.tag(GATHER_PART).int64(it.gather()).bytes(it.part());
      case GatherResult it ->
          out.tag(GATHER_RESULT).int64(it.gather()).list(it.parts(), out::bytes);
      case GatherTimeout it -> out.tag(GATHER_TIMEOUT).int64(it.gather());
      case Promise it -> out.tag(PROMISE).ranks(it.accepted()).int32(it.proposer());
      case Ping _ -> out.tag(PING);
      case Propose it -> out.tag(PROPOSE).ranks(it.survivors());
      case Accept _ -> out.tag(ACCEPT);
      case Decided it -> out.tag(DECIDED).ranks(it.survivors());
      case NoQuorum it -> out.tag(NO_QUORUM).text(it.explanation());
      case Blocked it -> writeBlocked(it, out.tag(BLOCKED));
      case Deadlock it -> out.tag(DEADLOCK).text(it.description());
    };
  }

  public static ControlMessage read(Decoder in) throws ProtocolException {
    int tag = in.tag();
    return switch (tag) {
      case FAILED -> new Failed(FailureCause.read(in));
      case PEER_LOST -> new PeerLost(FailureCause.read(in));
      case LEAVE ->
          new Leave(
              in.rank(), readReport(in), in.flag() ? FailureCause.read(in) : null, in.ranks());
      case COMPARE_CALLS -> new CompareCalls(readReport(in), in.oneOf(Reply.values()));
      case LOG_REQUEST -> new LogRequest(in.int64());
      case LOG_REPORT -> readReport(in);
      case GROUP_STATUS -> new GroupStatus(in.list(MAX_RANKS, () -> readStatus(in)));
      case CALLS_MATCH -> new CallsMatch(in.int64());
      case GATHER_PART -> new GatherPart(in.int64(), in.bytes(MAX_GATHER_BYTES));
      case GATHER_RESULT ->
          new GatherResult(in.int64(), in.list(MAX_RANKS, () -> in.bytes(MAX_GATHER_BYTES)));
      case GATHER_TIMEOUT -> new GatherTimeout(in.int64());
      case PROMISE -> new Promise(in.ranks(), in.rank());
      case PING -> new Ping();
      case PROPOSE -> new Propose(in.ranks());
      case ACCEPT -> new Accept();
      case DECIDED -> new Decided(in.ranks());
      case NO_QUORUM -> new NoQuorum(in.text());
      case BLOCKED -> readBlocked(in);
      case DEADLOCK -> new Deadlock(in.text());
      default -> throw new ProtocolException("a message is of the unknown kind " + tag);
    };
  }

  private static Encoder writeLeave(Leave leave, Encoder out) {
    FailureCause failure = leave.failure();
    writeReport(leave.last(), out.int32(leave.rank())).flag(failure != null);
    if (failure != null) {
      failure.write(out);
    }
    return out.ranks(leave.survivors());
  }

  private static Encoder writeReport(LogReport report, Encoder out) {
    out.int64(report.from()).list(report.calls(), call -> writeCall(call, out));
    return out.text(report.waiting());
  }

  private static LogReport readReport(Decoder in) throws ProtocolException {
    return new LogReport(in.int64(), in.list(CallLog.CAPACITY, () -> readCall(in)), in.text());
  }

  private static void writeCall(CallRecord call, Encoder out) {
    CallSignature signature = call.signature();
    out.int64(call.number()).text(signature.operation()).text(signature.type());
    out.text(signature.op()).int64(signature.count()).int32(signature.root());
    out.text(signature.detail()).int64(call.stamp()).flag(call.ended());
  }

  private static CallRecord readCall(Decoder in) throws ProtocolException {
    long number = in.int64();
    CallSignature signature =
        new CallSignature(in.text(), in.text(), in.text(), in.int64(), in.int32(), in.text());
    return new CallRecord(number, signature, in.int64(), 0, 0, in.flag());
  }

  private static void writeStatus(RankStatus status, Encoder out) {
    out.ranks(status.ranks()).int64(status.latest()).flag(status.answering());
    out.text(status.activity());
  }

  private static RankStatus readStatus(Decoder in) throws ProtocolException {
    return new RankStatus(in.ranks(), in.int64(), in.flag(), in.text());
  }

  private static Encoder writeBlocked(Blocked blocked, Encoder out) {
    out.int32(blocked.waits().size());
    for (Wait wait : blocked.waits()) {
      out.int64(wait.communicator()).int64(wait.call()).ranks(wait.peers());
      out.flag(wait.anyOf()).text(wait.description());
    }
    out.int32(blocked.latestCalls().size());
    blocked.latestCalls().forEach((communicator, call) -> out.int64(communicator).int64(call));
    return out;
  }

  private static Blocked readBlocked(Decoder in) throws ProtocolException {
    List<Wait> waits =
        in.list(
            Integer.MAX_VALUE,
            () -> new Wait(in.int64(), in.int64(), in.ranks(), in.flag(), in.text()));
    Map<Long, Long> latestCalls = new LinkedHashMap<>();
    for (int left = in.upTo(Integer.MAX_VALUE); left > 0; left--) {
      latestCalls.put(in.int64(), in.int64());
    }
    return new Blocked(waits, latestCalls);
  }
}
