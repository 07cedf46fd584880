package io.ccl.backend.aeron;

/** The two ways that Aeron carries a stream. */
enum MediaType {
  IPC("aeron-ipc", 1, 1 << 20),
  UDP("aeron-udp", 2, 2 << 20);

  private final String backendName;
  private final int logsPerStream;
  private final int bestTermBytes;

  MediaType(String backendName, int logsPerStream, int bestTermBytes) {
    this.backendName = backendName;
    this.logsPerStream = logsPerStream;
    this.bestTermBytes = bestTermBytes;
  }

  String backendName() {
    return backendName;
  }

  /** Returns 1 if both ends map the same log, and 2 if each has its own. */
  int logsPerStream() {
    return logsPerStream;
  }

  /** Returns the term length above which transfers get no faster. */
  int bestTermBytes() {
    return bestTermBytes;
  }
}
