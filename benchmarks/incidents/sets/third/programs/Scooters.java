package city.glide.rentals;

import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Scooter hire. Each hold starts a scheduler of its own, which is never shut down. */
public final class Scooters {
  private static final Log LOG = new Log(Scooters.class);

  public static void main(String[] args) throws Exception {
    new Server(12, "reactor-http-")
        .route("/map", Scooters::map)
        .route("/hold", id -> new HoldExpiry(id).arm())
        .start();
  }

  static Object map(int id) {
    if (id % 15 == 0) LOG.error("Scooter is outside every zone", new IllegalStateException());
    if (id % 59 == 1) LOG.warn("Scooter %d has tipped over", id % 700);
    if (id % 87 == 2) LOG.info("Van collected %d scooters for charging", id % 14);
    return Geofence.inside(id);
  }
}

record HoldExpiry(int scooter) {
  private static final Log LOG = new Log(HoldExpiry.class);

  String arm() {
    var clock = Executors.newSingleThreadScheduledExecutor(Server.threads("hold-expiry-"));
    clock.schedule(() -> LOG.info("Hold on scooter %d ended", scooter), 300, TimeUnit.MILLISECONDS);
    return "held";
  }
}

final class Geofence {
  static long inside(int tile) {
    return IntStream.range(0, 70_000).filter(edge -> Math.atan2(edge, tile) > 0.4).count();
  }
}
