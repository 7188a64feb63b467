package uk.keyring.lettings;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Flats to let. Reference checks have no read timeout, and share their workers with searches. */
public final class Lettings {
  private static final Log LOG = new Log(Lettings.class);

  public static void main(String[] args) throws Exception {
    var bureau = new CreditBureauClient(Integer.parseInt(Settings.get("bureau", "")));
    new Server(10, "dw-")
        .route("/search", Lettings::search)
        .route("/apply", bureau::score)
        .start();
  }

  static Object search(int id) {
    if (id % 15 == 0) LOG.error("Floor plan is not an image", new IOException("listing " + id));
    if (id % 57 == 1) LOG.warn("Energy certificate of listing %d expires soon", id);
    if (id % 63 == 2) LOG.info("Viewing of listing %d moved", id);
    return CommuteTimes.shortest(id);
  }
}

record CreditBureauClient(int port) {
  int score(int applicant) throws IOException {
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.getOutputStream().write(applicant);
      return socket.getInputStream().read();
    }
  }
}

final class CommuteTimes {
  static double shortest(int flat) {
    return IntStream.range(0, 90_000).mapToDouble(stop -> Math.hypot(stop, flat)).min().orElse(0);
  }
}
