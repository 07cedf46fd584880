package io.ccl.runtime.p2p;

import io.ccl.internal.Engine;
import io.ccl.internal.Transfer;
import io.ccl.runtime.p2p.QueueTable.Queues;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Matches messages with receives. It keeps the posted receives that wait for a message, and the
 * unexpected messages that wait for a receive. Each source and tag has its own queues in a hash
 * table, so the cost of a match does not grow with how many wait. Sequence numbers pick the oldest
 * where a receive takes any source. A receive with a tag mask, and a probe, wait in lists instead,
 * and search each source's unexpected messages in the order of their arrival. Objects are reused,
 * so that steady traffic makes no garbage.
 */
final class Matching {
  private static final int SPARE_MESSAGES = 16;

  /** The channel of claimed messages. Each has the number of its claim as its tag. */
  private static final int CLAIMED = -2;

  private final int size;
  private final List<UnexpectedMessages> blockingRts = new ArrayList<>();
  private final List<UnexpectedMessages> spareMessages = new ArrayList<>(SPARE_MESSAGES);
  private final List<MessageRequest> maskedReceives = new ArrayList<>();
  private final List<MessageRequest> probes = new ArrayList<>();
  private final ArrivalOrder arrivals;
  private final QueueTable table = new QueueTable();
  private int anySourceReceives;
  private long sequence;

  Matching(int size) {
    this.size = size;
    this.arrivals = new ArrivalOrder(size);
  }

  /** Each source has one channel for ordinary messages, and another for prepared ones. */
  private int channel(int source, boolean prepared) {
    return prepared ? size + source : source;
  }

  /**
   * Returns the unexpected messages whose oldest matches this receive, or else queues the receive
   * and returns null. The caller delivers that message, and then calls {@link #consumed}.
   */
  @Nullable UnexpectedMessages post(MessageRequest request) {
    if (request.tagMask != Transfer.WHOLE_TAG) {
      UnexpectedMessages oldest = arrivals.oldest(request);
      if (oldest != null) {
        return take(oldest.source, oldest.header.tag());
      }
      request.postedSequence = ++sequence;
      maskedReceives.add(request);
      return null;
    }
    int channel = channel(request.receive.peer, request.prepared);
    long tag = request.prepared ? request.preparedTag : request.receive.tag;
    Queues queues = channel == Engine.ANY_SOURCE ? oldestSource(tag) : table.find(channel, tag);
    UnexpectedMessages last = queues == null ? null : queues.lastUnexpected;
    if (queues != null && last != null) {
      return takeFirst(queues, last);
    }
    queues = queues != null ? queues : table.findOrAdd(channel, tag);
    request.postedSequence = ++sequence;
    request.nextReceive = null;
    if (queues.lastReceive == null) {
      queues.firstReceive = request;
    } else {
      queues.lastReceive.nextReceive = request;
    }
    queues.lastReceive = request;
    anySourceReceives += channel == Engine.ANY_SOURCE ? 1 : 0;
    return null;
  }

  /** As {@link #post}, for a claimed message. Returns null if it has been received already. */
  @Nullable UnexpectedMessages takeClaimed(long claim) {
    return take(CLAIMED, claim);
  }

  private @Nullable UnexpectedMessages take(int channel, long tag) {
    Queues queues = table.find(channel, tag);
    UnexpectedMessages last = queues == null ? null : queues.lastUnexpected;
    return queues == null || last == null ? null : takeFirst(queues, last);
  }

  /**
   * Sets a probe's result and returns true, unless it has to wait for a message. It then stays here
   * until {@link #answerProbes} finds one.
   */
  boolean probe(MessageRequest probe) {
    if (tryAnswer(probe)) {
      return true;
    }
    if (probe.waits) {
      probes.add(probe);
      return false;
    }
    probe.count = Transfer.NO_MESSAGE;
    return true;
  }

  /** Moves the waiting probes that now have their message to a list. */
  void answerProbes(List<MessageRequest> answered) {
    for (int i = 0; i < probes.size(); i++) {
      if (tryAnswer(probes.get(i))) {
        answered.add(probes.remove(i--));
      }
    }
  }

  private boolean tryAnswer(MessageRequest probe) {
    UnexpectedMessages oldest;
    if (probe.tagMask == Transfer.WHOLE_TAG) {
      int source = probe.receive.peer;
      long tag = probe.receive.tag;
      Queues queues = source == Engine.ANY_SOURCE ? oldestSource(tag) : table.find(source, tag);
      oldest = queues == null || queues.lastUnexpected == null ? null : queues.lastUnexpected.next;
    } else {
      oldest = arrivals.oldest(probe);
    }
    if (oldest == null) {
      return false;
    }
    probe.setEnvelope(oldest.source, oldest.header);
    probe.receive.type = oldest.header.type();
    if (probe.fit == Transfer.Fit.CLAIM) {
      probe.claim = claim(oldest);
    }
    return true;
  }

  /**
   * Moves the oldest message of this object to the channel of claims, and returns its tag there.
   */
  private long claim(UnexpectedMessages shared) {
    UnexpectedMessages one = newUnexpected(shared.source, shared.header);
    System.arraycopy(shared.data, shared.taken * shared.bytesEach, one.data, 0, shared.bytesEach);
    take(shared.source, shared.header.tag());
    consumed(shared);
    append(table.findOrAdd(CLAIMED, sequence + 1), one);
    return one.sequence;
  }

  /** Removes a posted receive, and returns false if a message has matched it already. */
  @SuppressWarnings("ReferenceEquality")
  boolean withdraw(MessageRequest request) {
    if (request.tagMask != Transfer.WHOLE_TAG) {
      return maskedReceives.remove(request);
    }
    Queues queues = table.find(request.receive.peer, request.receive.tag);
    MessageRequest before = null;
    MessageRequest each = queues == null ? null : queues.firstReceive;
    while (each != null && each != request) {
      before = each;
      each = each.nextReceive;
    }
    if (queues == null || each == null) {
      return false;
    }
    unlink(queues, before, request);
    return true;
  }

  private void unlink(Queues queues, @Nullable MessageRequest before, MessageRequest request) {
    anySourceReceives -= queues.channel == Engine.ANY_SOURCE ? 1 : 0;
    if (before == null) {
      queues.firstReceive = request.nextReceive;
    } else {
      before.nextReceive = request.nextReceive;
    }
    if (request.nextReceive == null) {
      queues.lastReceive = before;
      table.removeIfEmpty(queues);
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private UnexpectedMessages takeFirst(Queues queues, UnexpectedMessages last) {
    UnexpectedMessages first = last.next;
    if (first.taken + 1 == first.messages) {
      last.next = first.next;
      if (isOrdinary(queues)) {
        arrivals.remove(first);
      }
      if (first == last) {
        queues.lastUnexpected = null;
        table.removeIfEmpty(queues);
      }
      if (!first.isEager()) {
        blockingRts.remove(first);
      }
    }
    return first;
  }

  private boolean isOrdinary(Queues queues) {
    return queues.channel >= 0 && queues.channel < size;
  }

  private @Nullable Queues oldestSource(long tag) {
    Queues oldest = null;
    long lowest = Long.MAX_VALUE;
    for (int source = 0; source < size && !table.isEmpty(); source++) {
      Queues queues = table.find(source, tag);
      UnexpectedMessages last = queues == null ? null : queues.lastUnexpected;
      if (last != null && last.next.sequence < lowest) {
        oldest = queues;
        lowest = last.next.sequence;
      }
    }
    return oldest;
  }

  /** Returns whether an ordinary message with this source and tag waits for its receive. */
  boolean hasUnexpected(int source, long tag) {
    Queues queues = table.isEmpty() ? null : table.find(source, tag);
    return queues != null && queues.lastUnexpected != null;
  }

  /** Removes and returns the oldest receive that matches a message, if there is one. */
  @Nullable MessageRequest takeReceive(int source, MessageHeader header) {
    boolean prepared = header.has(MessageHeader.PREPARED);
    Queues queues = table.find(channel(source, prepared), header.tag());
    MessageRequest request = queues == null ? null : queues.firstReceive;
    if (anySourceReceives > 0 && !prepared) {
      Queues ofAny = table.find(Engine.ANY_SOURCE, header.tag());
      MessageRequest any = ofAny == null ? null : ofAny.firstReceive;
      if (any != null && (request == null || any.postedSequence < request.postedSequence)) {
        queues = ofAny;
        request = any;
      }
    }
    for (int i = 0; i < maskedReceives.size() && !prepared; i++) {
      MessageRequest masked = maskedReceives.get(i);
      if (request != null && request.postedSequence < masked.postedSequence) {
        break;
      }
      if (masked.selects(source, header.tag())) {
        return maskedReceives.remove(i);
      }
    }
    if (queues != null && request != null) {
      unlink(queues, null, request);
    }
    return request;
  }

  /** Returns an object for one message, with room for the payload of an eager one. */
  UnexpectedMessages newUnexpected(int source, MessageHeader header) {
    int bytes = header.kind() == MessageHeader.Kind.EAGER ? (int) header.payloadBytes() : 0;
    UnexpectedMessages message = takeSpare(bytes);
    message.header.set(header);
    message.source = source;
    message.bytesEach = bytes;
    message.messages = 1;
    message.taken = 0;
    return message;
  }

  private UnexpectedMessages takeSpare(int bytes) {
    for (int i = spareMessages.size() - 1; i >= 0; i--) {
      // A much larger array would let a short message hold more memory than its credit pays for.
      int capacity = spareMessages.get(i).data.length;
      if (capacity >= bytes && capacity <= 2 * bytes + 64) {
        return spareMessages.remove(i);
      }
    }
    return new UnexpectedMessages(bytes);
  }

  /** Says that the oldest message in this object is no longer needed. */
  void consumed(UnexpectedMessages message) {
    if (++message.taken == message.messages) {
      message.next = message;
      if (spareMessages.size() == SPARE_MESSAGES) {
        spareMessages.removeFirst();
      }
      spareMessages.add(message);
    }
  }

  /** Keeps a message from {@link #newUnexpected} that no receive matches. */
  void keep(UnexpectedMessages message) {
    MessageHeader header = message.header;
    Queues queues =
        table.findOrAdd(channel(message.source, header.has(MessageHeader.PREPARED)), header.tag());
    UnexpectedMessages last = queues.lastUnexpected;
    if (last != null && last.sequence == sequence && last.tryAppend(message)) {
      consumed(message);
      return;
    }
    append(queues, message);
    if (isOrdinary(queues)) {
      arrivals.add(message);
    }
  }

  private void append(Queues queues, UnexpectedMessages message) {
    message.sequence = ++sequence;
    UnexpectedMessages last = queues.lastUnexpected;
    if (last != null) {
      message.next = last.next;
      last.next = message;
    }
    queues.lastUnexpected = message;
    if (!message.isEager() && message.header.has(MessageHeader.BLOCKING)) {
      blockingRts.add(message);
    }
  }

  /** Returns the unexpected RTS frames whose senders are in a blocking call. */
  List<UnexpectedMessages> blockingRts() {
    return blockingRts;
  }

  /** Returns all unexpected RTS frames. */
  @SuppressWarnings("ReferenceEquality")
  List<UnexpectedMessages> allRts() {
    List<UnexpectedMessages> all = new ArrayList<>();
    for (Queues queues : table.all()) {
      UnexpectedMessages last = queues.lastUnexpected;
      for (UnexpectedMessages each = last; each != null; each = each == last ? null : each) {
        each = each.next;
        if (!each.isEager()) {
          all.add(each);
        }
      }
    }
    return all;
  }

  /** Removes and returns the receives and probes that nothing has matched. */
  List<MessageRequest> takeReceives() {
    List<MessageRequest> all = new ArrayList<>(maskedReceives);
    all.addAll(probes);
    maskedReceives.clear();
    probes.clear();
    for (Queues queues : table.all()) {
      for (MessageRequest each = queues.firstReceive; each != null; each = each.nextReceive) {
        all.add(each);
      }
      queues.firstReceive = null;
      queues.lastReceive = null;
      table.removeIfEmpty(queues);
    }
    anySourceReceives = 0;
    return all;
  }

  /** Forgets everything, without allocating. */
  void clear() {
    table.clear();
    blockingRts.clear();
    maskedReceives.clear();
    probes.clear();
    arrivals.clear();
    anySourceReceives = 0;
  }
}
