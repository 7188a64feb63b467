package space.zenith.charts;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Star charts, from a cache that fills after a start and then keeps its size. */
public final class Planetarium {
  private static final Log LOG = new Log(Planetarium.class);

  public static void main(String[] args) throws Exception {
    var patches = new SkyPatches();
    new Server(4, "chart-").route("/sky", id -> sky(patches, id)).start();
  }

  static Object sky(SkyPatches patches, int id) {
    if (id % 22 == 0) LOG.error("Comet has no ephemeris", new IllegalArgumentException("C/" + id));
    if (id % 109 == 1) LOG.warn("Observer %d gave a latitude beyond the pole", id);
    if (id % 137 == 2) LOG.info("Satellite pass added to chart %d", id);
    return patches.at(id % 3000).stream().mapToDouble(Star::altitude).max();
  }
}

record Star(double ascension, double declination) {
  double altitude() {
    return Math.asin(Math.sin(declination) * Math.cos(ascension));
  }
}

final class SkyPatches extends LinkedHashMap<Integer, List<Star>> {
  synchronized List<Star> at(int patch) {
    return computeIfAbsent(
        patch, key -> IntStream.range(0, 5000).mapToObj(n -> new Star(key, n)).toList());
  }

  @Override
  protected boolean removeEldestEntry(Map.Entry<Integer, List<Star>> eldest) {
    return size() > 130;
  }
}
