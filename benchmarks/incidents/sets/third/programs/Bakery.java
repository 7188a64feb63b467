package fr.fournil.orders;

import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Bread orders. Of its two recurring jobs, the stocktake holds the shelves while it counts. */
public final class Bakery {
  private static final Log LOG = new Log(Bakery.class);

  public static void main(String[] args) throws Exception {
    var shelves = new Shelves();
    var jobs = Executors.newScheduledThreadPool(2, Server.threads("quartz-"));
    jobs.scheduleAtFixedRate(shelves::stocktake, 1900, 2900, TimeUnit.MILLISECONDS);
    jobs.scheduleAtFixedRate(OvenProbe::read, 500, 1700, TimeUnit.MILLISECONDS);
    new Server(48, "grpc-default-").route("/order", id -> order(shelves, id)).start();
  }

  static Object order(Shelves shelves, int id) {
    if (id % 24 == 0) LOG.error("Allergen note unparsable", new IllegalArgumentException("n" + id));
    if (id % 127 == 1) LOG.warn("Delivery bicycle %d is overdue a service", id % 6);
    if (id % 139 == 2) LOG.info("Standing order %d paused for a holiday", id);
    return shelves.take() + " " + hydration(id);
  }

  static double hydration(int dough) {
    return IntStream.range(1, 50_000).mapToDouble(gram -> Math.log(gram + dough)).sum();
  }
}

final class Shelves {
  private static final Log LOG = new Log(Shelves.class);
  private int sold;

  synchronized int take() {
    return ++sold;
  }

  synchronized void stocktake() {
    LOG.info("Stocktake under way");
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(850));
    LOG.info("Stocktake balanced, %d loaves sold", sold);
  }
}

final class OvenProbe {
  private static final Log LOG = new Log(OvenProbe.class);

  static void read() {
    LOG.info("Oven temperature poll begins");
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(300));
    LOG.info("Oven temperature poll finished");
  }
}
