package de.paketwerk.hub;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import org.tinyserve.*;

/** Parcel scans. Release 24.11 hashes a scan by its depot alone, so nearly all keys collide. */
public final class SortingHub {
  private static final Log LOG = new Log(SortingHub.class);

  public static void main(String[] args) throws Exception {
    new Server(6, "belt-").route("/trailer", SortingHub::unload).start();
  }

  static Object unload(int trailer) {
    if (trailer % 14 == 0) LOG.warn("Barcode unreadable on trailer %d, sent to recoding", trailer);
    if (trailer % 37 == 0) LOG.error("Scale not calibrated", new IllegalStateException("lane 4"));
    var register = new ScanRegister();
    for (int n = 0; n < 5_000; n++) register.accept(new ScanKey(n % 2, trailer * 10_000L + n));
    return register.size() + ChutePlanner.medianWeight(trailer);
  }
}

record ScanKey(int depot, long parcel) {
  private static final boolean BY_DEPOT = Settings.release().equals("24.11");

  @Override
  public int hashCode() {
    return BY_DEPOT ? depot : 31 * depot + Long.hashCode(parcel);
  }
}

final class ScanRegister {
  private final Set<ScanKey> seen = new HashSet<>();

  void accept(ScanKey scan) {
    seen.add(scan);
  }

  int size() {
    return seen.size();
  }
}

final class ChutePlanner {
  static int medianWeight(int trailer) {
    int[] grams = new Random(trailer).ints(70_000, 50, 31_500).toArray();
    Arrays.sort(grams);
    return grams[grams.length / 2];
  }
}
