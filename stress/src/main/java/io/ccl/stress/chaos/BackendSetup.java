package io.ccl.stress.chaos;

import java.util.List;
import java.util.Locale;

/** A backend, and where its ranks run. */
@SuppressWarnings("ImmutableEnumChecker") // The lists come from List.of.
enum BackendSetup {
  CPU("backend=cpu", 0, 0, 0, 0),
  AERON_IPC("backend=aeron-ipc", 0, 0, 0, 0),
  TCP("backend=tcp", 0, 1, 2, 3),
  TLS("backend=tcp tls=true", 0, 1, 2, 3),
  AERON_UDP("backend=aeron-udp", 0, 1, 2, 3),
  UCX_SHM("backend=ucx ucx.transports=sm,self", 0, 0, 0, 0),
  UCX_TCP("backend=ucx ucx.transports=tcp,self", 0, 1, 2, 3),
  RAILS("backend=tcp tcp.rails=2", 0, 1, 2, 3),
  /** No backend is named, so shared memory serves each host and a network joins them. */
  MIXED("tls=false", 0, 1, 0, 0);

  final String settings;

  /** The host of each rank in a world of four. A smaller world uses a prefix of the list. */
  final List<Integer> hosts;

  BackendSetup(String settings, Integer... hosts) {
    this.settings = settings;
    this.hosts = List.of(hosts);
  }

  /** UCX cannot wait out a shortage of descriptors, as docs/ucx.md says. */
  boolean suits(Fault fault) {
    boolean isUcx = this == UCX_SHM || this == UCX_TCP;
    return (hasNetwork() || !fault.needsNetwork()) && !(isUcx && fault == Fault.NO_DESCRIPTORS);
  }

  boolean hasNetwork() {
    return hosts.contains(1);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
