package io.ccl.cli.status;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ccl.internal.JobStatus;
import java.util.Locale;

/** A job's status for programs. Later releases may add fields to a version, but change none. */
final class StatusJson {
  private static final int VERSION = 1;

  private StatusJson() {}

  static String of(JobStatus job) {
    ObjectNode root = JsonNodeFactory.instance.objectNode();
    root.put("format", "ccl-status")
        .put("version", VERSION)
        .put("job", job.id())
        .put("name", job.name());
    root.put("newcomers", job.newcomers()).put("deadlock", job.deadlock());
    job.stragglers().forEach(root.putArray("stragglers")::add);
    ArrayNode ranks = root.putArray("ranks");
    for (JobStatus.Rank rank : job.ranks()) {
      ObjectNode node = ranks.addObject();
      node.put("rank", rank.rank()).put("host", rank.host()).put("pid", rank.pid());
      node.put("address", rank.address())
          .put("state", rank.state().name().toLowerCase(Locale.ROOT));
      node.put("lastCall", rank.lastCall()).put("millisSinceLastCall", rank.millisSinceLastCall());
      node.put("waitingIn", rank.waitingIn()).put("millisWaiting", rank.millisWaiting());
      rank.waitingFor().forEach(node.putArray("waitingFor")::add);
      node.put("failure", rank.failure());
    }
    return root.toPrettyString();
  }
}
