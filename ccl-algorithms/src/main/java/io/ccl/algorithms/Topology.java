package io.ccl.algorithms;

import java.util.List;

/**
 * Where a communicator's ranks are, equal on all of them.
 *
 * @param hosts a number per rank that is equal for ranks of one host
 * @param memory whether ranks of one host are joined by memory rather than by a network
 * @param hostDevice whether buffers are reduced by the CPU, so that tiles should fit its caches
 * @param oversubscribed whether some host has more of the job's ranks than cores
 */
public record Topology(
    List<Integer> hosts, boolean memory, boolean hostDevice, boolean oversubscribed, Links links) {
  /** Makes a topology whose links were not measured. */
  public Topology(List<Integer> hosts, boolean memory, boolean hostDevice, boolean oversubscribed) {
    this(hosts, memory, hostDevice, oversubscribed, Links.ASSUMED);
  }

  public int size() {
    return hosts.size();
  }
}
