package nl.stapel.wms;

import java.util.Random;
import org.tinyserve.*;

/** Picking. Reserving and cancelling take the same two monitors in opposite orders. */
public final class Warehouse {
  private static final Log LOG = new Log(Warehouse.class);
  static final BinLedger BINS = new BinLedger();
  static final PickList PICKS = new PickList();

  public static void main(String[] args) throws Exception {
    new Server(12, "catalina-exec-")
        .route("/reserve", Warehouse::reserve)
        .route("/cancel", id -> PICKS.cancel())
        .start();
  }

  static Object reserve(int id) throws InterruptedException {
    if (id % 11 == 0) LOG.error("Label printer offline", new IllegalStateException("dock 2"));
    return WalkPlanner.firstStop(id) + BINS.reserve();
  }
}

final class BinLedger {
  private int stock = 100_000;

  synchronized int reserve() throws InterruptedException {
    Thread.sleep(8);
    Warehouse.PICKS.add();
    return --stock;
  }

  synchronized void restock() {
    stock++;
  }
}

final class PickList {
  private int lines;

  synchronized void add() {
    lines++;
  }

  synchronized int cancel() throws InterruptedException {
    Thread.sleep(25);
    Warehouse.BINS.restock();
    return --lines;
  }
}

final class WalkPlanner {
  static int firstStop(int id) {
    return new Random(id).ints(30_000, 0, 1 << 20).sorted().findFirst().orElseThrow();
  }
}
