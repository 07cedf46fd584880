package io.ccl.runtime.net;

import io.ccl.internal.CclRuntime;
import io.ccl.runtime.net.ControlMessage.Accept;
import io.ccl.runtime.net.ControlMessage.Agreed;
import io.ccl.runtime.net.ControlMessage.Ask;
import io.ccl.runtime.net.ControlMessage.Blocked;
import io.ccl.runtime.net.ControlMessage.Deadlock;
import io.ccl.runtime.net.ControlMessage.Decided;
import io.ccl.runtime.net.ControlMessage.Failed;
import io.ccl.runtime.net.ControlMessage.Follow;
import io.ccl.runtime.net.ControlMessage.Gathered;
import io.ccl.runtime.net.ControlMessage.Goodbye;
import io.ccl.runtime.net.ControlMessage.Missed;
import io.ccl.runtime.net.ControlMessage.Offer;
import io.ccl.runtime.net.ControlMessage.Outnumbered;
import io.ccl.runtime.net.ControlMessage.Overdue;
import io.ccl.runtime.net.ControlMessage.Place;
import io.ccl.runtime.net.ControlMessage.Poll;
import io.ccl.runtime.net.ControlMessage.Propose;
import io.ccl.runtime.net.ControlMessage.Report;
import io.ccl.runtime.net.ControlMessage.Standing;
import io.ccl.runtime.net.ControlMessage.Summon;
import io.ccl.runtime.net.ControlMessage.Wait;
import io.ccl.runtime.net.ControlMessage.Wish;
import io.ccl.runtime.trace.CallLog;
import io.ccl.runtime.trace.CallRecord;
import io.ccl.runtime.trace.CallSignature;
import io.ccl.spi.Group;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Notes as bytes. The times of calls stay behind, as they mean nothing on another clock. */
public final class ControlCodec {
  private static final int FAILED = 1;
  private static final int GOODBYE = 2;
  private static final int ASK = 3;
  private static final int POLL = 4;
  private static final int REPORT = 5;
  private static final int STANDING = 6;
  private static final int AGREED = 7;
  private static final int OFFER = 8;
  private static final int GATHERED = 9;
  private static final int OVERDUE = 10;
  private static final int FOLLOW = 11;
  private static final int SUMMON = 12;
  private static final int PROPOSE = 13;
  private static final int ACCEPT = 14;
  private static final int DECIDED = 15;
  private static final int OUTNUMBERED = 16;
  private static final int MISSED = 17;
  private static final int BLOCKED = 18;
  private static final int DEADLOCK = 19;

  private ControlCodec() {}

  public static Encoder write(ControlMessage note, Encoder out) {
    return switch (note) {
      case Failed it -> it.cause().write(out.tag(FAILED));
      case Missed it -> it.cause().write(out.tag(MISSED));
      case Goodbye it -> writeGoodbye(it, out.tag(GOODBYE));
      case Ask it -> writeReport(it.own(), out.tag(ASK)).tag(it.wish().ordinal());
      case Poll it -> out.tag(POLL).int64(it.from());
      case Report it -> writeReport(it, out.tag(REPORT));
      case Standing it -> writePlaces(it.places(), out.tag(STANDING));
      case Agreed it -> out.tag(AGREED).int64(it.call());
      case Offer it -> out.tag(OFFER).int64(it.gather()).bytes(it.part());
      case Gathered it -> writeParts(it.parts(), out.tag(GATHERED).int64(it.gather()));
      case Overdue it -> out.tag(OVERDUE).int64(it.gather());
      case Follow it -> out.tag(FOLLOW).ranks(it.accepted()).int32(it.proposer());
      case Summon _ -> out.tag(SUMMON);
      case Propose it -> out.tag(PROPOSE).ranks(it.survivors());
      case Accept _ -> out.tag(ACCEPT);
      case Decided it -> out.tag(DECIDED).ranks(it.survivors());
      case Outnumbered it -> out.tag(OUTNUMBERED).text(it.explanation());
      case Blocked it -> writeBlocked(it, out.tag(BLOCKED));
      case Deadlock it -> out.tag(DEADLOCK).text(it.account());
    };
  }

  public static ControlMessage read(Decoder in) throws ProtocolException {
    int tag = in.tag();
    return switch (tag) {
      case FAILED -> new Failed(FailureCause.read(in));
      case MISSED -> new Missed(FailureCause.read(in));
      case GOODBYE ->
          new Goodbye(
              in.rank(), readReport(in), in.flag() ? FailureCause.read(in) : null, in.ranks());
      case ASK -> new Ask(readReport(in), in.oneOf(Wish.values()));
      case POLL -> new Poll(in.int64());
      case REPORT -> readReport(in);
      case STANDING -> new Standing(readPlaces(in));
      case AGREED -> new Agreed(in.int64());
      case OFFER -> new Offer(in.int64(), in.bytes(Group.MAX_GATHER_BYTES));
      case GATHERED -> new Gathered(in.int64(), readParts(in));
      case OVERDUE -> new Overdue(in.int64());
      case FOLLOW -> new Follow(in.ranks(), in.rank());
      case SUMMON -> new Summon();
      case PROPOSE -> new Propose(in.ranks());
      case ACCEPT -> new Accept();
      case DECIDED -> new Decided(in.ranks());
      case OUTNUMBERED -> new Outnumbered(in.text());
      case BLOCKED -> readBlocked(in);
      case DEADLOCK -> new Deadlock(in.text());
      default -> throw new ProtocolException("a message is of the unknown kind " + tag);
    };
  }

  private static Encoder writeGoodbye(Goodbye goodbye, Encoder out) {
    FailureCause failure = goodbye.failure();
    writeReport(goodbye.last(), out.int32(goodbye.rank())).flag(failure != null);
    if (failure != null) {
      failure.write(out);
    }
    return out.ranks(goodbye.survivors());
  }

  private static Encoder writeReport(Report report, Encoder out) {
    out.int64(report.from()).int32(report.calls().size());
    for (CallRecord call : report.calls()) {
      CallSignature signature = call.signature();
      out.int64(call.number()).text(signature.operation()).text(signature.type());
      out.text(signature.op()).int64(signature.count()).int32(signature.root());
      out.text(signature.detail()).int64(call.stamp()).flag(call.ended());
    }
    return out.text(report.waiting());
  }

  private static Report readReport(Decoder in) throws ProtocolException {
    long from = in.int64();
    List<CallRecord> calls = new ArrayList<>();
    for (int left = in.upTo(CallLog.CAPACITY); left > 0; left--) {
      long number = in.int64();
      CallSignature signature =
          new CallSignature(in.text(), in.text(), in.text(), in.int64(), in.int32(), in.text());
      calls.add(new CallRecord(number, signature, in.int64(), 0, 0, in.flag()));
    }
    return new Report(from, calls, in.text());
  }

  private static Encoder writePlaces(List<Place> places, Encoder out) {
    out.int32(places.size());
    for (Place place : places) {
      out.ranks(place.ranks()).int64(place.latest()).flag(place.answering()).text(place.doing());
    }
    return out;
  }

  private static List<Place> readPlaces(Decoder in) throws ProtocolException {
    List<Place> places = new ArrayList<>();
    for (int left = in.upTo(CclRuntime.MAX_RANKS); left > 0; left--) {
      places.add(new Place(in.ranks(), in.int64(), in.flag(), in.text()));
    }
    return places;
  }

  private static Encoder writeParts(List<byte[]> parts, Encoder out) {
    out.int32(parts.size());
    for (byte[] part : parts) {
      out.bytes(part);
    }
    return out;
  }

  private static List<byte[]> readParts(Decoder in) throws ProtocolException {
    List<byte[]> parts = new ArrayList<>();
    for (int left = in.upTo(CclRuntime.MAX_RANKS); left > 0; left--) {
      parts.add(in.bytes(Group.MAX_GATHER_BYTES));
    }
    return parts;
  }

  private static Encoder writeBlocked(Blocked blocked, Encoder out) {
    out.int32(blocked.waits().size());
    for (Wait wait : blocked.waits()) {
      out.int64(wait.communicator()).int64(wait.call()).ranks(wait.peers());
      out.flag(wait.anyOf()).text(wait.words());
    }
    out.int32(blocked.latestCalls().size());
    blocked.latestCalls().forEach((communicator, call) -> out.int64(communicator).int64(call));
    return out;
  }

  private static Blocked readBlocked(Decoder in) throws ProtocolException {
    List<Wait> waits = new ArrayList<>();
    for (int left = in.upTo(Integer.MAX_VALUE); left > 0; left--) {
      waits.add(new Wait(in.int64(), in.int64(), in.ranks(), in.flag(), in.text()));
    }
    Map<Long, Long> latestCalls = new LinkedHashMap<>();
    for (int left = in.upTo(Integer.MAX_VALUE); left > 0; left--) {
      latestCalls.put(in.int64(), in.int64());
    }
    return new Blocked(waits, latestCalls);
  }
}
