package uk.waymark.geo;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.NoSuchElementException;
import org.tinyserve.*;

/** Address lookup over a gazetteer of about 50 MB that never changes after startup. */
public final class Geocoder {
  private static final Log LOG = new Log(Geocoder.class);

  public static void main(String[] args) throws Exception {
    var matcher = new AddressMatcher(new Gazetteer());
    new Server(4, "grizzly-").route("/lookup", id -> lookup(matcher, id)).start();
  }

  static Object lookup(AddressMatcher matcher, int id) {
    if (id % 27 == 0) LOG.error("Postcode not recognised", new NoSuchElementException("ZZ" + id));
    return matcher.closest(id);
  }
}

record Place(String name, double latitude, double longitude) {}

final class Gazetteer {
  final Map<Integer, Place> places = new HashMap<>();

  Gazetteer() {
    for (int id = 0; id < 360_000; id++) places.put(id, new Place("Street " + id, id % 90, id % 7));
  }
}

record AddressMatcher(Gazetteer gazetteer) {
  String closest(int id) {
    var candidates = new ArrayList<String>();
    for (int i = id; i < id + 9000; i++) {
      candidates.add(gazetteer.places.get(i).name().toUpperCase());
    }
    return Collections.min(candidates);
  }
}
