package com.larchmart.shop;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** A shop. Release 5.3.0 tags its timers with the visitor, and a timer is never dropped. */
public final class Storefront {
  private static final Log LOG = new Log(Storefront.class);
  private static final boolean TAGS_VISITOR = Settings.release().equals("5.3.0");
  private final Assortment assortment = new Assortment();
  private final MeterRegistry meters = new MeterRegistry();

  public static void main(String[] args) throws Exception {
    new Server(8, "qtp-").route("/browse", new Storefront()::browse).start();
  }

  Object browse(int visitor) {
    if (visitor % 21 == 0) LOG.error("Wishlist not migrated", new IllegalStateException("v1"));
    double total = 0;
    for (int widget = 0; widget < 40; widget++) {
      long started = System.nanoTime();
      total += assortment.affinity(widget, visitor);
      var tag = "widget=" + widget + (TAGS_VISITOR ? ",visitor=" + visitor : "");
      meters.timer(new MeterId("render", tag)).record(System.nanoTime() - started);
    }
    return total;
  }
}

record MeterId(String name, String tags) {}

final class StepTimer {
  private final long[] buckets = new long[160];

  synchronized void record(long nanos) {
    buckets[(int) Math.min(nanos / 10_000, buckets.length - 1)]++;
  }
}

final class MeterRegistry {
  private final Map<MeterId, StepTimer> timers = new ConcurrentHashMap<>();

  StepTimer timer(MeterId id) {
    return timers.computeIfAbsent(id, unused -> new StepTimer());
  }
}

record Article(String sku, float[] features) {}

final class Assortment {
  private final List<Article> articles =
      IntStream.range(0, 40_000).mapToObj(n -> new Article("SKU-" + n, new float[110])).toList();

  double affinity(int shelf, int visitor) {
    double sum = 0;
    for (var article : articles.subList(shelf * 1_000, (shelf + 1) * 1_000)) {
      sum += Math.tanh(article.features()[visitor % 110] + article.sku().length() / 9.0);
    }
    return sum;
  }
}
