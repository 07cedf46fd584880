package io.ccl;

import io.ccl.spi.Backend;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * Immutable settings, given in code. What is not given here comes from a system property, such as
 * {@code ccl.world.size}, and then from an environment variable, such as {@code CCL_WORLD_SIZE}.
 * Values are checked when a rank joins.
 */
public final class CclOptions {
  private final Map<String, String> settings;
  private final @Nullable Backend backend;
  private final @Nullable SSLContext sslContext;
  private final @Nullable Function<byte[], List<byte[]>> allGather;

  private CclOptions(Builder builder) {
    this.settings = Map.copyOf(builder.settings);
    this.backend = builder.backend;
    this.sslContext = builder.sslContext;
    this.allGather = builder.allGather;
  }

  /** Returns a builder with nothing set. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns a builder that starts from these options. */
  public Builder toBuilder() {
    Builder builder = new Builder();
    builder.settings.putAll(settings);
    builder.backend = backend;
    builder.sslContext = sslContext;
    builder.allGather = allGather;
    return builder;
  }

  /** Returns the settings that have a text form, by name. */
  public Map<String, String> settings() {
    return settings;
  }

  /** Returns what was given to {@link Builder#backend(Backend)}. */
  public Optional<Backend> backendInstance() {
    return Optional.ofNullable(backend);
  }

  /** Returns what was given to {@link Builder#sslContext}. */
  public Optional<SSLContext> sslContext() {
    return Optional.ofNullable(sslContext);
  }

  /** Returns what was given to {@link Builder#rendezvous(Function)}. */
  public Optional<Function<byte[], List<byte[]>>> rendezvousFunction() {
    return Optional.ofNullable(allGather);
  }

  /**
   * Collects options. Each method's description names its setting. The last call for a setting
   * wins.
   */
  public static final class Builder {
    private final Map<String, String> settings = new HashMap<>();
    private @Nullable Backend backend;
    private @Nullable SSLContext sslContext;
    private @Nullable Function<byte[], List<byte[]>> allGather;

    private Builder() {}

    /** Sets {@code rank}: this process's number, from 0. */
    public Builder rank(int rank) {
      return setting("rank", Integer.toString(rank));
    }

    /** Sets {@code world.size}: the number of ranks. */
    public Builder worldSize(int size) {
      return setting("world.size", Integer.toString(size));
    }

    /** Sets {@code rendezvous}: {@code host:port} where rank 0 listens, or a shared directory. */
    public Builder rendezvous(String place) {
      return setting("rendezvous", place);
    }

    /**
     * Uses the caller's own all-gather for the rendezvous. The function is called once on each
     * rank, and must return all ranks' bytes in rank order. Unless a token is set, nobody outside
     * the job may have access to it.
     */
    public Builder rendezvous(Function<byte[], List<byte[]>> allGather) {
      this.allGather = Objects.requireNonNull(allGather);
      settings.remove("rendezvous");
      return this;
    }

    /**
     * Sets {@code token}: the job's secret, which ranks prove by challenge and response, and never
     * send.
     */
    public Builder token(String token) {
      return setting("token", token);
    }

    /** Sets {@code allow.unauthenticated}: whether to listen beyond loopback with no token. */
    public Builder allowUnauthenticated(boolean allow) {
      return setting("allow.unauthenticated", Boolean.toString(allow));
    }

    /** Sets {@code backend}. ccl never falls back from a named backend to another. */
    public Builder backend(String name) {
      return setting("backend", name);
    }

    /** Uses this backend, which need not be a registered service. */
    public Builder backend(Backend backend) {
      setting("backend", backend.name());
      this.backend = backend;
      return this;
    }

    /** Sets {@code transport}: another backend whose transport carries this one's buffers. */
    public Builder transport(String backendName) {
      return setting("transport", backendName);
    }

    /** Sets {@code network}: the backend that joins hosts while shared memory serves each host. */
    public Builder network(String backendName) {
      return setting("network", backendName);
    }

    /**
     * Sets {@code algorithm}: the algorithm to use for every call that it can run without breaking
     * ccl's guarantees, such as the fold order.
     */
    public Builder algorithm(String name) {
      return setting("algorithm", name);
    }

    /** Sets {@code tuning.file}: a table of algorithms written by {@code ccl tune}. */
    public Builder tuningFile(Path file) {
      return setting("tuning.file", file.toString());
    }

    /** Sets {@code timeout}: the longest that a call waits without progress; 300 s by default. */
    public Builder timeout(Duration timeout) {
      return duration("timeout", timeout);
    }

    /** Sets {@code heartbeat.timeout}: how long a rank may be silent; 60 s by default. */
    public Builder heartbeatTimeout(Duration timeout) {
      return duration("heartbeat.timeout", timeout);
    }

    /**
     * Sets {@code stall.warning}: how long a call waits before it logs which ranks are late; 30 s
     * by default.
     */
    public Builder stallWarning(Duration after) {
      return duration("stall.warning", after);
    }

    /** Sets {@code interface}: the name or address of the network interface to use. */
    public Builder networkInterface(String nameOrAddress) {
      return setting("interface", nameOrAddress);
    }

    /** Sets {@code port.range}: the ports that ranks may listen on, both ends included. */
    public Builder portRange(int first, int last) {
      return setting("port.range", first + "-" + last);
    }

    /** Sets {@code tls}: whether data that crosses a network is encrypted. */
    public Builder tls(boolean enabled) {
      return setting("tls", Boolean.toString(enabled));
    }

    /** Turns TLS on with the caller's keys and trust, rather than keys derived from the token. */
    public Builder sslContext(SSLContext context) {
      this.sslContext = Objects.requireNonNull(context);
      return tls(true);
    }

    /** Sets {@code shm.dir}: where shared memory is made. */
    public Builder shmDir(Path directory) {
      return setting("shm.dir", directory.toString());
    }

    /** Sets {@code trace.dir}: where each rank writes its recent calls when it fails. */
    public Builder traceDir(Path directory) {
      return setting("trace.dir", directory.toString());
    }

    /**
     * Sets {@code reproducible}: whether every reduction is exactly the left fold in rank order.
     */
    public Builder reproducible(boolean enabled) {
      return setting("reproducible", Boolean.toString(enabled));
    }

    /** Sets any setting by name, such as a backend's own {@code aeron.dir}. */
    public Builder setting(String name, String value) {
      String key = name.strip().toLowerCase(Locale.ROOT);
      settings.put(key, Objects.requireNonNull(value, name));
      if (key.equals("backend")) {
        backend = null;
      } else if (key.equals("rendezvous")) {
        allGather = null;
      }
      return this;
    }

    /** Returns the options. The builder may be used again. */
    public CclOptions build() {
      return new CclOptions(this);
    }

    private Builder duration(String name, Duration value) {
      Duration century = Duration.ofDays(36_500);
      return setting(name, (value.compareTo(century) > 0 ? century : value).toNanos() + "ns");
    }
  }
}
