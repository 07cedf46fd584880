package io.ccl.runtime.bootstrap;

import io.ccl.internal.LocalAddresses;
import io.ccl.runtime.net.Decoder;
import io.ccl.runtime.net.Encoder;
import io.ccl.runtime.net.Hmac;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Where rank 0 listens. It reaches the other ranks through a channel that is private to the job.
 *
 * @param addresses rank 0's loopback address, and then those that other hosts may try
 * @param salt random bytes; the join's key is derived from them and from the token, if any
 */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
public record Announcement(
    ProcessInfo process, List<InetAddress> addresses, int port, byte[] salt) {
  private static final int MAGIC = 0x63636c40;
  private static final int FORMAT_VERSION = 1;
  private static final int MAX_ADDRESSES = 256;

  public static Announcement parse(byte[] bytes) throws ProtocolException {
    Decoder in = new Decoder(bytes);
    if (in.int32() != MAGIC) {
      throw new ProtocolException("it was not written by ccl");
    }
    int version = in.int32();
    if (version != FORMAT_VERSION) {
      throw new ProtocolException(
          "it has version " + version + " of the format, and this rank " + FORMAT_VERSION);
    }
    ProcessInfo process = ProcessInfo.read(in);
    List<InetAddress> addresses = new ArrayList<>();
    for (int left = in.upTo(MAX_ADDRESSES); left > 0; left--) {
      addresses.add(in.address());
    }
    return in.whole(
        new Announcement(process, addresses, in.upTo(Addresses.LAST_PORT), in.raw(Hmac.BYTES)));
  }

  public byte[] toBytes() {
    Encoder out = process.write(new Encoder().int32(MAGIC).int32(FORMAT_VERSION));
    out.int32(addresses.size());
    addresses.forEach(out::address);
    return out.int32(port).raw(salt).toBytes();
  }

  /** Returns a copy that also lists the addresses that other hosts may try. */
  Announcement withExternal(Settings settings) throws IOException {
    List<InetAddress> all = new ArrayList<>(addresses);
    Optional<InetAddress> chosen = Addresses.chosen(settings);
    all.addAll(chosen.isPresent() ? List.of(chosen.get()) : Addresses.external());
    return new Announcement(
        process, all.subList(0, Math.min(all.size(), MAX_ADDRESSES)), port, salt);
  }

  boolean isFromNetworkOf(ProcessInfo reader) {
    return process.network().equals(reader.network());
  }

  /** Returns how the reader can reach rank 0. It has no addresses if the reader can use none. */
  Discovery.Endpoint endpoint(ProcessInfo reader, Optional<String> token) throws IOException {
    boolean near = isFromNetworkOf(reader);
    List<InetSocketAddress> usable = new ArrayList<>();
    for (InetAddress address : addresses) {
      // Skip an address that the reader's host has too, as container bridges do.
      if (near ? address.isLoopbackAddress() : !LocalAddresses.isOwn(address)) {
        usable.add(new InetSocketAddress(address, port));
      }
    }
    return new Discovery.Endpoint(
        usable, Hmac.derive(Hmac.ofToken(token.orElse("")), "door", salt), true);
  }
}
