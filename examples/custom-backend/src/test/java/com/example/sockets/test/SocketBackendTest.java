package com.example.sockets.test;

import io.ccl.testkit.BackendConformance;
import io.ccl.testkit.Fixture;

class SocketBackendTest extends BackendConformance {
  @Override
  protected Fixture fixture() {
    return Fixture.of("unix-sockets").joined().withLinkEvidence();
  }
}
