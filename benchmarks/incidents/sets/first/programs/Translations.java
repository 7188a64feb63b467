package eu.polyglot.phrases;

import java.util.List;
import java.util.Map;
import java.util.MissingResourceException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Translated strings. The cache starts empty, and there are only so many bundles to load. */
public final class Translations {
  private static final Log LOG = new Log(Translations.class);

  public static void main(String[] args) throws Exception {
    var cache = new BundleCache();
    new Server(6, "vert.x-worker-").route("/phrase", id -> translate(cache, id)).start();
  }

  static Object translate(BundleCache cache, int id) {
    if (id % 41 == 0) LOG.error("No plural rule", new MissingResourceException("cy", "", ""));
    return FuzzyLookup.best(cache.get(id % 60), id);
  }
}

record Phrase(int key, String text) {}

final class BundleCache {
  private static final Log LOG = new Log(BundleCache.class);
  private final Map<Integer, List<Phrase>> bundles = new ConcurrentHashMap<>();

  List<Phrase> get(int bundle) {
    return bundles.computeIfAbsent(bundle, BundleCache::load);
  }

  private static List<Phrase> load(int bundle) {
    LOG.info("Cache miss, loading bundle %d", bundle);
    return IntStream.range(0, 4000).mapToObj(key -> new Phrase(key, bundle + "/" + key)).toList();
  }
}

final class FuzzyLookup {
  static int best(List<Phrase> phrases, int query) {
    int best = 0;
    for (var phrase : phrases) {
      best = Math.max(best, phrase.text().chars().map(letter -> letter ^ query).sum());
    }
    return best;
  }
}
