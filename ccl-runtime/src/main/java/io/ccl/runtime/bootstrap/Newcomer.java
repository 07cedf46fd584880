package io.ccl.runtime.bootstrap;

import io.ccl.CclException;
import io.ccl.runtime.net.ControlReactor;
import io.ccl.runtime.net.ControlSession;
import io.ccl.runtime.net.Hmac;
import io.ccl.runtime.net.Warnings;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs an {@link Application} on real sockets, on the caller's thread. */
public final class Newcomer implements Application.Host {
  /** The newcomer's rank in the admission, its port, and the job's key. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  public record Admitted(Admission admission, int rank, ServerSocketChannel socket, byte[] key) {}

  private final Settings settings;
  private final RunningJobs rendezvous;
  private final Optional<InetAddress> chosenAddress;
  private @Nullable ServerSocketChannel socket;

  private Newcomer(Settings settings, RunningJobs rendezvous) {
    this.settings = settings;
    this.rendezvous = rendezvous;
    this.chosenAddress = Addresses.chosen(settings);
  }

  /** Returns once the job has admitted this process. The caller then owns the result's socket. */
  public static Admitted apply(
      Settings settings, ProcessInfo self, RunningJobs rendezvous, List<GuestMessage.Term> terms) {
    Newcomer newcomer = new Newcomer(settings, rendezvous);
    long id = ByteBuffer.wrap(Hmac.random()).getLong() | 1;
    try (ControlReactor reactor = new ControlReactor(ControlSession.GUEST, false)) {
      return newcomer.run(new GuestMessage.Apply(self, id, terms), reactor);
    } catch (IOException | RuntimeException e) {
      ControlReactor.closeQuietly(newcomer.socket);
      throw e instanceof RuntimeException unchecked
          ? unchecked
          : new CclException("cannot join the job " + rendezvous.describe() + ": " + e, e);
    }
  }

  private Admitted run(GuestMessage.Apply apply, ControlReactor reactor) throws IOException {
    byte[] tokenKey = Hmac.ofToken(settings.text("token").orElseThrow());
    Application application =
        new Application(
            apply, tokenKey, this, reactor, System::nanoTime, settings.timeout().toNanos());
    long warningNanos = Warnings.warningNanos(settings);
    long startedAt = System.nanoTime();
    boolean warned = false;
    GuestMessage.Admit admit;
    while ((admit = application.poll()) == null) {
      if (Thread.currentThread().isInterrupted()) {
        throw new CclException("this process was interrupted while it waited to join the job");
      }
      if (!warned && System.nanoTime() - startedAt > warningNanos) {
        warned = true;
        Warnings.warn(
            settings.logLine("this process has waited " + Warnings.words(warningNanos))
                + (" to join the job " + describe() + ": " + application.awaited()));
      }
      reactor.await(Application.POLL_NANOS);
    }
    Admission admission = admit.admission();
    return new Admitted(
        admission,
        admission.rankOf(apply.id()),
        Objects.requireNonNull(socket),
        admit.jobKey(tokenKey));
  }

  @Override
  public List<InetSocketAddress> findRanks() throws IOException {
    return rendezvous.find();
  }

  @Override
  public InetSocketAddress listen(InetAddress address) throws IOException {
    InetAddress own = chosenAddress.orElse(address);
    socket = Addresses.listen(own, settings);
    return new InetSocketAddress(own, socket.socket().getLocalPort());
  }

  @Override
  public String describe() {
    return rendezvous.describe();
  }
}
