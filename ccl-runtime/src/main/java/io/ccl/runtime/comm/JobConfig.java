package io.ccl.runtime.comm;

import io.ccl.CclOptions;
import io.ccl.algorithms.LinkTable;
import io.ccl.algorithms.Selection;
import io.ccl.spi.Backend;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** A job's settings, read and checked before any rank waits for another. */
final class JobConfig {
  private static final String DEFAULT_NETWORK = "tcp";
  private static final int MAX_TABLE_BYTES = 1 << 20;

  final Settings settings;
  final Selection selection;
  final Optional<LinkTable> links;
  final boolean reproducible;
  final boolean exitHook;
  final boolean elastic;
  final Duration leaveTimeout;
  final String backendName;
  final Backend backend;
  final Optional<String> transportName;
  final String networkName;
  private final Backends backends;

  JobConfig(CclOptions options, Map<String, String> environment) {
    Map<String, String> properties = properties();
    backends = new Backends(options);
    new SettingNames(backends).check(options, properties, environment);
    settings = Settings.of(options, properties, environment);
    reproducible = settings.flag("reproducible", false);
    exitHook = settings.flag("exit.hook", true);
    elastic = settings.flag("elastic", false);
    leaveTimeout = settings.duration("leave.timeout", Duration.ofSeconds(25));
    selection =
        Selection.of(
            settings.text("algorithm").orElse(""),
            reproducible,
            readTable("tuning.file", "ccl tune", MAX_TABLE_BYTES).orElse(""));
    links = readTable("links.file", "ccl probe", LinkTable.MAX_BYTES).map(LinkTable::parse);
    backendName = name("backend").orElseGet(backends::defaultName);
    backend = backend(backendName, "backend");
    transportName = name("transport");
    transportName.ifPresent(name -> backend(name, "transport"));
    networkName = name("network").orElse(DEFAULT_NETWORK);
    name("network").ifPresent(name -> backend(name, "network"));
  }

  Backend backend(String name, String setting) {
    return backends.get(name, setting, settings);
  }

  /** Returns whether the runtime picks the transport, since nothing was asked for. */
  boolean isAutomatic() {
    return backendName.equals(Backends.LOCAL) && settings.text("backend").isEmpty();
  }

  /** Returns what must be equal on all ranks, by the name that an error gives it. */
  Map<String, String> terms() {
    Map<String, String> terms = new LinkedHashMap<>();
    terms.put("CCL_BACKEND", isAutomatic() ? "unset" : backendName);
    terms.put("CCL_TRANSPORT", transportName.orElse("unset"));
    terms.put("CCL_NETWORK", networkName);
    terms.put("CCL_TLS", Boolean.toString(settings.tls()));
    terms.put("CCL_REPRODUCIBLE", Boolean.toString(reproducible));
    terms.put("the choice of algorithms (CCL_ALGORITHM, CCL_TUNING_FILE)", selection.fingerprint());
    terms.put("CCL_LINKS_FILE", links.map(LinkTable::fingerprint).orElse("unset"));
    terms.put("the byte order", ByteOrder.nativeOrder().toString());
    return terms;
  }

  private Optional<String> name(String setting) {
    return settings.text(setting).map(Backends::normal);
  }

  private Optional<String> readTable(String setting, String command, int maxBytes) {
    Optional<String> file = settings.text(setting);
    if (file.isEmpty()) {
      return file;
    }
    try (InputStream in = Files.newInputStream(Path.of(file.get()))) {
      byte[] bytes = in.readNBytes(maxBytes + 1);
      if (bytes.length == 0 || bytes.length > maxBytes) {
        throw settings.invalid(
            setting,
            "a file from "
                + command
                + ", which is neither empty nor above "
                + (maxBytes >> 20)
                + " MiB");
      }
      return Optional.of(new String(bytes, StandardCharsets.UTF_8));
    } catch (IOException | InvalidPathException e) {
      throw settings.invalid(
          setting, "a readable file from " + command + " (" + e.getClass().getSimpleName() + ")");
    }
  }

  private static Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>();
    for (String key : System.getProperties().stringPropertyNames()) {
      if (key.startsWith("ccl.")) {
        properties.put(key, System.getProperty(key, ""));
      }
    }
    return properties;
  }
}
