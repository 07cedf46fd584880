package io.ccl.runtime.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.ccl.CclException;
import io.ccl.internal.HostNames;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Hmac;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Discovery among the nodes of a Slurm step. No variable says which node has rank 0, so the other
 * ranks try the first node, where it usually is, and then the rest one by one. The key depends on
 * the step, so that a rank never joins another step that has the same port and token.
 */
final class SlurmDiscovery implements Discovery {
  /** Unless the step is reordered, ranks try only the first node and port for this long. */
  private static final long SEARCH_DELAY_NANOS = SECONDS.toNanos(1);

  private static final long SEARCH_INTERVAL_NANOS = MILLISECONDS.toNanos(200);

  /** Nodes tried in each interval: few, so as not to flood them when rank 0 is merely late. */
  private static final int ORDINARY_SEARCH_WIDTH = 1;

  private static final int REORDERED_SEARCH_WIDTH = 16;

  private final SlurmStep step;
  private final List<String> names;
  private final SlurmNodes nodes;
  private final List<Integer> ports;
  private final PortDiscovery onOwnNode;
  private final byte[] key;
  private final boolean secret;
  private final long startedAt = System.nanoTime();
  private long searchedAt = startedAt - SEARCH_INTERVAL_NANOS;
  private int cursor;
  private int port;
  private boolean checkedNames;
  private String unresolved = "";

  SlurmDiscovery(SlurmStep step, Optional<String> token, Settings settings) {
    this.step = step;
    this.names = NodeList.expand(step.nodeList());
    this.nodes = new SlurmNodes(step.nodeList(), settings.timeout().toNanos());
    this.ports = JobPorts.of(step.id());
    this.port = ports.getFirst();
    String own = names.contains(step.ownNode()) ? step.ownNode() : names.getFirst();
    this.onOwnNode = PortDiscovery.parse(own + ":" + port, token, settings);
    Endpoint plain = onOwnNode.endpoint(List.of());
    this.key = Hmac.derive(plain.key(), "slurm step", step.id().getBytes(UTF_8));
    this.secret = plain.secret();
  }

  @Override
  public Endpoint open(ControlReactor reactor) throws IOException {
    InetAddress address = onOwnNode.listeningAddress().getAddress();
    for (int each : ports) {
      try {
        reactor.listen(ControlReactor.bind(address, each), key);
        port = each;
        return new Endpoint(List.of(), key, secret);
      } catch (BindException taken) {
        PortOwner.checkNotRankZero(new InetSocketAddress(address, each), key);
      }
    }
    throw new CclException(
        "rank 0 cannot listen: other programs have all of this step's ports, "
            + ports
            + "; choose another in CCL_RENDEZVOUS");
  }

  /** Fails rank 0 too if node names do not resolve, since srun would leave it waiting. */
  @Override
  public void poll(ControlReactor reactor) {
    if (!checkedNames && System.nanoTime() - startedAt > SEARCH_DELAY_NANOS) {
      checkedNames = true;
      if (names.size() > 1 && namesDoNotResolve()) {
        throw unknown(names.getFirst());
      }
    }
  }

  @Override
  public Endpoint find() {
    long now = System.nanoTime();
    List<InetSocketAddress> addresses = new ArrayList<>();
    if ((step.reordered() || now - startedAt > SEARCH_DELAY_NANOS)
        && now - searchedAt >= SEARCH_INTERVAL_NANOS) {
      searchedAt = now;
      int width = step.reordered() ? REORDERED_SEARCH_WIDTH : ORDINARY_SEARCH_WIDTH;
      for (int i = 0; i < Math.min(width, names.size() - 1); i++) {
        add(names.get(1 + cursor), ports, addresses);
        cursor = (cursor + 1) % (names.size() - 1);
      }
      add(names.getFirst(), ports.subList(1, ports.size()), addresses);
    }
    if (!add(names.getFirst(), ports.subList(0, 1), addresses)
        && (namesDoNotResolve()
            || (!step.reordered() && now - startedAt > 3 * SEARCH_DELAY_NANOS))) {
      throw unknown(names.getFirst());
    }
    return new Endpoint(addresses, key, secret);
  }

  /** Another step may hold one of the ports for a moment. */
  @Override
  public boolean mayBeStale() {
    return true;
  }

  @Override
  public String describe() {
    String place = "at port " + port + " of Slurm's nodes " + step.nodeList();
    String hint = " has no address in DNS or from scontrol; CCL_RENDEZVOUS avoids the need";
    return unresolved.isEmpty() ? place : place + " (" + unresolved + hint + ")";
  }

  /** Returns whether neither the first node's name nor the last one's resolves on this host. */
  private boolean namesDoNotResolve() {
    return nodes.addresses(names.getFirst()).isEmpty()
        && nodes.addresses(names.getLast()).isEmpty()
        && !Thread.currentThread().isInterrupted();
  }

  /** Adds the ports of a node, and returns whether it has an address. */
  private boolean add(String node, List<Integer> itsPorts, List<InetSocketAddress> addresses) {
    List<InetAddress> hosts = nodes.addresses(node);
    if (hosts.isEmpty()
        && (node.equals(step.ownNode()) || node.equalsIgnoreCase(HostNames.ofSystem()))) {
      hosts = List.of(Addresses.loopback());
    }
    for (InetAddress host : hosts) {
      itsPorts.forEach(each -> addresses.add(new InetSocketAddress(host, each)));
    }
    unresolved = hosts.isEmpty() && unresolved.isEmpty() ? node : unresolved;
    return !hosts.isEmpty();
  }

  private static CclException unknown(String node) {
    return new CclException(
        ("Slurm's node " + node + " has no address: DNS does not know the name, and")
            + (" `scontrol show node " + node + "` gives no NodeAddr here.")
            + " Put scontrol on the PATH, or set CCL_RENDEZVOUS on all ranks, to address:port of"
            + " rank 0 or to a directory that they share");
  }
}
