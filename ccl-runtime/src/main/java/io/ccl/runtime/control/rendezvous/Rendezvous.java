package io.ccl.runtime.control.rendezvous;

import io.ccl.CclException;
import io.ccl.CclOptions;
import io.ccl.runtime.control.wire.Patience;
import io.ccl.runtime.control.wire.Switchboard;
import io.ccl.spi.Settings;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;

/** Brings the ranks of a job together, on the caller's thread. */
public final class Rendezvous {
  private Rendezvous() {}

  /** Returns once all ranks have met. The caller then owns the seat's socket. */
  public static Seat join(Launch launch, CclOptions options, Settings settings) {
    Seat seat = new Seat(launch.rank(), launch.size(), Card.ofThisProcess(settings), settings);
    Venue venue = venue(launch, options, seat);
    boolean joined = false;
    try (Switchboard switchboard = new Switchboard(seat.rank, false);
        venue) {
      if (seat.rank == 0) {
        new Reception(seat, venue, switchboard).run();
      } else {
        new Visit(seat, venue, switchboard).run();
      }
      joined = true;
      return seat;
    } catch (IOException e) {
      throw new CclException(
          "rank " + seat.rank + " cannot meet the others " + venue.words() + ": " + e, e);
    } finally {
      if (!joined) {
        seat.giveUp();
        launch.doubt().ifPresent(Patience::warn);
      }
    }
  }

  private static Venue venue(Launch launch, CclOptions options, Seat seat) {
    Settings settings = seat.settings;
    Optional<String> token = settings.text("token");
    if (options.rendezvousFunction().isPresent()) {
      return new FunctionVenue(
          options.rendezvousFunction().get(), seat.size, seat.card, token, settings);
    }
    Optional<String> given = settings.text("rendezvous");
    if (given.isEmpty() && launch.localJob().isPresent()) {
      return new LocalVenue(launch.localJob().get(), seat.card, token, settings);
    }
    if (given.isEmpty()) {
      return switch (launch.defaultRendezvous().orElseThrow(() -> noRendezvous(launch))) {
        case SlurmStep step -> new SlurmVenue(step, token, settings);
        case DefaultRendezvous.Master master -> new TorchrunVenue(master, token, settings);
      };
    }
    String place = given.get();
    if (PortVenue.isMeant(place)) {
      return PortVenue.parse(place, token, settings);
    }
    try {
      return new DirectoryVenue(Path.of(place), "ccl-rendezvous", seat.card, token, settings);
    } catch (InvalidPathException e) {
      throw settings.invalid("rendezvous", "host:port or a directory");
    }
  }

  private static IllegalArgumentException noRendezvous(Launch launch) {
    return new IllegalArgumentException(
        ("this is rank " + launch.rank() + " of " + launch.size() + " (by " + launch.source() + ")")
            + ", but nothing says where the ranks meet: set CCL_RENDEZVOUS on all of them, to"
            + " host:port of rank 0 or to a directory that they share");
  }
}
