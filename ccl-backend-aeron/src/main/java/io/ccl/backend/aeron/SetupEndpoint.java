package io.ccl.backend.aeron;

import io.aeron.driver.DataPacketDispatcher;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.media.ReceiveChannelEndpoint;
import io.aeron.driver.media.UdpChannel;
import io.aeron.protocol.SetupFlyweight;
import java.net.InetSocketAddress;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.AtomicCounter;

/**
 * A receiving UDP socket that lets the rank choose where and when a new stream's log is made. The
 * driver tries that only once, but a sender repeats its setup frame until it is answered.
 */
final class SetupEndpoint extends ReceiveChannelEndpoint {
  /** Decides on a setup frame. */
  interface Gate {
    /** Has the frame handled before it returns, or drops it. */
    void admit(int session, Runnable handler);
  }

  private final Gate gate;

  SetupEndpoint(
      UdpChannel channel,
      DataPacketDispatcher dispatcher,
      AtomicCounter status,
      MediaDriver.Context context,
      Gate gate) {
    super(channel, dispatcher, status, context);
    this.gate = gate;
  }

  @Override
  public void onSetupMessage(
      SetupFlyweight header,
      UnsafeBuffer buffer,
      int length,
      InetSocketAddress source,
      int transportIndex) {
    gate.admit(
        header.sessionId(),
        () -> super.onSetupMessage(header, buffer, length, source, transportIndex));
  }
}
