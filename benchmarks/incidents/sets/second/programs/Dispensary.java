package ie.greencross.rx;

import java.io.IOException;
import java.net.URL;
import org.tinyserve.*;

/** One tier of a pharmacy: it asks the next, twice if need be, and only passes failures on. */
public final class Dispensary {
  private static final Log LOG = new Log(Dispensary.class);
  private static final String NEXT = "http://127.0.0.1:" + Settings.get("next", "");

  public static void main(String[] args) throws Exception {
    new Server(10, "rx-worker-").route("/prescription", Dispensary::check).start();
  }

  static Object check(int script) throws IOException {
    if (script % 15 == 0) LOG.error("Prescriber fax bounced", new IOException("line busy"));
    try {
      return ask(script) + dosage(script);
    } catch (IOException e) {
      LOG.error("Safety check unavailable, asking again", e);
      return ask(script) + dosage(script);
    }
  }

  private static String ask(int script) throws IOException {
    try (var reply = new URL(NEXT + "?id=" + script).openStream()) {
      return new String(reply.readAllBytes());
    }
  }

  private static double dosage(int script) {
    double level = 0;
    for (int minute = 0; minute < 50_000; minute++) level += Math.exp(-minute / (script + 1.0));
    return level;
  }
}
