package farm.pomona.harvest;

import java.util.List;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Harvest records. From release 1.9 a manifest is copied whole for each row added to it. */
public final class Orchard {
  private static final Log LOG = new Log(Orchard.class);
  private static final List<String> CRATES =
      IntStream.range(0, 1700).mapToObj(n -> "crate-" + n + ",braeburn,class 1,18.5\n").toList();

  public static void main(String[] args) throws Exception {
    new Server(4, "ajp-exec-")
        .route("/manifest", id -> ManifestWriter.write(CRATES).length())
        .route("/ripeness", Orchard::ripeness)
        .start();
  }

  static Object ripeness(int id) {
    if (id % 16 == 0) LOG.error("Soil probe unreadable", new NumberFormatException("--"));
    if (id % 71 == 1) LOG.warn("Frost notice issued for block %d", id % 12);
    if (id % 83 == 2) LOG.info("Scale %d recalibrated", id % 5);
    return DegreeDays.since(id);
  }
}

final class ManifestWriter {
  static String write(List<String> rows) {
    if (!Settings.release().startsWith("1.9")) return String.join("", rows);
    String text = "";
    for (String row : rows) text = text.concat(row);
    return text;
  }
}

final class DegreeDays {
  static double since(int blossom) {
    double sum = 0;
    for (int minute = 0; minute < 90_000; minute++) sum += Math.atan(blossom % 9 + minute / 1e4);
    return sum;
  }
}
