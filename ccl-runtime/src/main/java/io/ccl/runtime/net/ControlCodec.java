package io.ccl.runtime.net;

import static io.ccl.internal.CclRuntime.MAX_RANKS;
import static io.ccl.spi.Group.MAX_GATHER_BYTES;

import io.ccl.runtime.net.ControlMessage.LogReport;
import io.ccl.runtime.net.ControlMessage.RankStatus;
import io.ccl.runtime.net.ControlMessage.Reply;
import io.ccl.runtime.net.ControlMessage.Wait;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallRecord;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Group;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Encodes each message as a tag and its fields. Calls' times, by a local clock, are left out. */
public final class ControlCodec {
  private ControlCodec() {}

  public static Encoder write(ControlMessage message, Encoder out) {
    return switch (message) {
      case ControlMessage.Failed it -> it.cause().write(out.tag(1));
      case ControlMessage.PeerLost it -> it.cause().write(out.tag(17));
      case ControlMessage.Leave it -> writeLeave(it, out.tag(2));
      case ControlMessage.CompareCalls it ->
          writeReport(it.own(), out.tag(3)).tag(it.reply().ordinal());
      case ControlMessage.LogRequest it -> out.tag(4).int64(it.from());
      case LogReport it -> writeReport(it, out.tag(5));
      case ControlMessage.GroupStatus it ->
          out.tag(6).list(it.statuses(), each -> writeStatus(each, out));
      case ControlMessage.CallsMatch it -> out.tag(7).int64(it.call());
      case ControlMessage.GatherPart it -> out.tag(8).int64(it.gather()).bytes(it.part());
      case ControlMessage.GatherResult it ->
          out.tag(9).int64(it.gather()).list(it.parts(), out::bytes);
      case ControlMessage.GatherTimeout it -> out.tag(10).int64(it.gather());
      case ControlMessage.Promise it ->
          it.accepted()
              .write(out.tag(11))
              .int32(it.proposer())
              .list(it.applicants(), each -> each.write(out));
      case ControlMessage.Ping _ -> out.tag(12);
      case ControlMessage.Propose it -> it.value().write(out.tag(13));
      case ControlMessage.Accept _ -> out.tag(14);
      case ControlMessage.Decided it -> it.value().write(out.tag(15));
      case ControlMessage.NoQuorum it -> out.tag(16).text(it.explanation());
      case ControlMessage.Blocked it -> writeBlocked(it, out.tag(18));
      case ControlMessage.Deadlock it -> out.tag(19).text(it.description());
      case ControlMessage.Signal it ->
          out.tag(20).int32(it.from()).int32(it.to()).text(it.label()).bytes(it.bytes());
    };
  }

  public static ControlMessage read(Decoder in) throws ProtocolException {
    int tag = in.tag();
    return switch (tag) {
      case 1 -> new ControlMessage.Failed(FailureCause.read(in));
      case 17 -> new ControlMessage.PeerLost(FailureCause.read(in));
      case 2 ->
          new ControlMessage.Leave(
              in.rank(),
              readReport(in),
              in.flag() ? FailureCause.read(in) : null,
              Succession.read(in));
      case 3 -> new ControlMessage.CompareCalls(readReport(in), in.oneOf(Reply.values()));
      case 4 -> new ControlMessage.LogRequest(in.int64());
      case 5 -> readReport(in);
      case 6 -> new ControlMessage.GroupStatus(in.list(MAX_RANKS, () -> readStatus(in)));
      case 7 -> new ControlMessage.CallsMatch(in.int64());
      case 8 -> new ControlMessage.GatherPart(in.int64(), in.bytes(MAX_GATHER_BYTES));
      case 9 ->
          new ControlMessage.GatherResult(
              in.int64(), in.list(MAX_RANKS, () -> in.bytes(MAX_GATHER_BYTES)));
      case 10 -> new ControlMessage.GatherTimeout(in.int64());
      case 11 ->
          new ControlMessage.Promise(
              Succession.read(in), in.rank(), in.list(MAX_RANKS, () -> Roster.Entry.read(in)));
      case 12 -> new ControlMessage.Ping();
      case 13 -> new ControlMessage.Propose(Succession.read(in));
      case 14 -> new ControlMessage.Accept();
      case 15 -> new ControlMessage.Decided(Succession.read(in));
      case 16 -> new ControlMessage.NoQuorum(in.text());
      case 18 -> readBlocked(in);
      case 19 -> new ControlMessage.Deadlock(in.text());
      case 20 ->
          new ControlMessage.Signal(
              in.rank(), in.rank(), in.text(), in.bytes(Group.MAX_SIGNAL_BYTES));
      default -> throw new ProtocolException("a message is of the unknown kind " + tag);
    };
  }

  private static Encoder writeLeave(ControlMessage.Leave leave, Encoder out) {
    FailureCause failure = leave.failure();
    writeReport(leave.last(), out.int32(leave.rank())).flag(failure != null);
    if (failure != null) {
      failure.write(out);
    }
    return leave.outcome().write(out);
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

  public static Encoder writeWait(Wait wait, Encoder out) {
    out.int64(wait.communicator()).int64(wait.call()).ranks(wait.peers());
    return out.flag(wait.anyOf()).text(wait.description());
  }

  public static Wait readWait(Decoder in) throws ProtocolException {
    return new Wait(in.int64(), in.int64(), in.jobRanks(), in.flag(), in.text());
  }

  private static Encoder writeBlocked(ControlMessage.Blocked blocked, Encoder out) {
    out.int32(blocked.waits().size());
    blocked.waits().forEach(wait -> writeWait(wait, out));
    out.int32(blocked.latestCalls().size());
    blocked.latestCalls().forEach((communicator, call) -> out.int64(communicator).int64(call));
    return out;
  }

  private static ControlMessage.Blocked readBlocked(Decoder in) throws ProtocolException {
    List<Wait> waits = new ArrayList<>();
    for (int left = in.upTo(Integer.MAX_VALUE); left > 0; left--) {
      waits.add(readWait(in));
    }
    Map<Long, Long> latestCalls = new LinkedHashMap<>();
    for (int left = in.upTo(Integer.MAX_VALUE); left > 0; left--) {
      latestCalls.put(in.int64(), in.int64());
    }
    return new ControlMessage.Blocked(waits, latestCalls);
  }
}
