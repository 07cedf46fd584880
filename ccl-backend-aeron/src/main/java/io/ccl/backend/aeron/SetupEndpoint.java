package io.ccl.backend.aeron;

import io.aeron.driver.DataPacketDispatcher;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.media.ReceiveChannelEndpoint;
import io.aeron.driver.media.UdpChannel;
import io.aeron.protocol.DataHeaderFlyweight;
import io.aeron.protocol.SetupFlyweight;
import java.net.InetSocketAddress;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.AtomicCounter;

/**
 * A receiving UDP endpoint that lets the rank choose when, and on which thread, a new stream's log
 * is created. The driver tries to create it only once, but dropping a setup frame is safe: the
 * sender repeats it until it is answered.
 */
final class SetupEndpoint extends ReceiveChannelEndpoint {
  /** Decides whether a setup frame is handled now. */
  interface Gate {
    /** Runs the handler before returning, or drops the frame by not running it. */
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

  /**
   * Drops a datagram that is shorter than a data header. Aeron would complete the header with bytes
   * of the previous datagram and then throw, which on a full heap can leave JDK classes unusable.
   */
  @Override
  public int onDataPacket(
      DataHeaderFlyweight header,
      UnsafeBuffer buffer,
      int length,
      InetSocketAddress source,
      int transportIndex) {
    return length < DataHeaderFlyweight.HEADER_LENGTH
        ? 0
        : super.onDataPacket(header, buffer, length, source, transportIndex);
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
