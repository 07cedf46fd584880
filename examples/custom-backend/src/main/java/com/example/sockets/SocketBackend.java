package com.example.sockets;

import io.ccl.DataType;
import io.ccl.backend.cpu.HostDevices;
import io.ccl.spi.Backend;
import io.ccl.spi.Group;
import io.ccl.spi.RankBackend;
import io.ccl.spi.RankContext;
import io.ccl.spi.RankDevice;
import io.ccl.spi.RankTransport;

/** ccl's host devices, joined by Unix domain sockets. */
public final class SocketBackend implements Backend {
  @Override
  public String name() {
    return "unix-sockets";
  }

  @Override
  public RankBackend open(RankContext context) {
    HostDevices devices = new HostDevices();
    return new RankBackend() {
      @Override
      public <T> RankDevice<T> device(DataType<T> type) {
        return devices.device(type);
      }

      @Override
      public boolean supports(DataType<?> type) {
        return true; // HostDevices has every type.
      }

      @Override
      public RankTransport connect(Group group) {
        return new SocketTransport(new Mesh(group));
      }

      @Override
      public void close() {} // Each transport holds its own sockets.
    };
  }
}
