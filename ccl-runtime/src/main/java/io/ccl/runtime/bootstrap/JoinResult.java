package io.ccl.runtime.bootstrap;

import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Roster;
import io.ccl.runtime.net.Warnings;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A rank's state during a join, and then its result: a port, the job's key and the roster. */
public final class JoinResult {
  final int rank;
  final int size;
  final ProcessInfo self;
  final Settings settings;
  final long timeoutNanos;
  private final long warningNanos;
  private final Optional<InetAddress> chosenAddress;
  private @Nullable ServerSocketChannel socket;
  private @Nullable Roster roster;
  private byte[] key = {};
  private String warnedOf = "";
  private long warnedAfter;

  JoinResult(int rank, int size, ProcessInfo self, Settings settings) {
    this.rank = rank;
    this.size = size;
    this.self = self;
    this.settings = settings;
    this.timeoutNanos = settings.timeout().toNanos();
    this.warningNanos = Warnings.warningNanos(settings);
    this.chosenAddress = Addresses.chosen(settings);
  }

  public ProcessInfo self() {
    return self;
  }

  public ServerSocketChannel socket() {
    return Objects.requireNonNull(socket);
  }

  public Roster roster() {
    return Objects.requireNonNull(roster);
  }

  /** Returns the key that the job's ranks share, and that has not crossed the network. */
  public byte[] key() {
    return key.clone();
  }

  /** Opens this rank's port, on the address given unless the settings name another. */
  InetSocketAddress listen(InetAddress address, Discovery.Endpoint endpoint, byte[] seed)
      throws IOException {
    InetAddress own = chosenAddress.orElse(address);
    key = Hmac.derive(endpoint.key(), "job", seed);
    socket = Addresses.listen(own, settings);
    return new InetSocketAddress(own, socket.socket().getLocalPort());
  }

  /** Warns if the join is slow. It warns again after each such delay if the cause has changed. */
  void warnIfLate(long waited, Discovery discovery, Supplier<String> awaited) {
    if (waited - warnedAfter > warningNanos && !awaited.get().equals(warnedOf)) {
      warnedAfter = waited;
      warnedOf = awaited.get();
      Warnings.warn(
          settings.logLine("joining " + discovery.describe() + ": rank " + rank + " has waited ")
              + (Warnings.words(waited) + " for " + warnedOf));
    }
  }

  boolean isListening() {
    return socket != null;
  }

  boolean isComplete() {
    return roster != null;
  }

  void complete(Roster formed) {
    roster = formed;
  }

  void closeSocket() {
    ControlReactor.closeQuietly(socket);
  }
}
