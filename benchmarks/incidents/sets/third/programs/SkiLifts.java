package at.bergbahn.passes;

import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Lift passes. A top-up waits for the card terminal while it holds the write lock. */
public final class SkiLifts {
  private static final Log LOG = new Log(SkiLifts.class);

  public static void main(String[] args) throws Exception {
    var credits = new RideCredits();
    new Server(16, "qtp4471-")
        .route("/ride", id -> ride(credits, id))
        .route("/topup", credits::topUp)
        .start();
  }

  static Object ride(RideCredits credits, int id) {
    if (id % 19 == 0) LOG.error("Pass photo is absent", new IllegalStateException("pass " + id));
    if (id % 79 == 1) LOG.warn("Gusts of %d km/h at the summit station", 40 + id % 20);
    if (id % 103 == 2) LOG.info("Piste %d groomed", id % 25);
    return SnowReport.depth(id) + " " + credits.remaining(id);
  }
}

final class RideCredits {
  private final ReentrantReadWriteLock guard = new ReentrantReadWriteLock(true);
  private final int[] rides = new int[1000];

  int remaining(int pass) {
    guard.readLock().lock();
    try {
      return rides[pass % rides.length];
    } finally {
      guard.readLock().unlock();
    }
  }

  int topUp(int pass) throws InterruptedException {
    guard.writeLock().lock();
    try {
      CardTerminal.authorise();
      return rides[pass % rides.length] += 10;
    } finally {
      guard.writeLock().unlock();
    }
  }
}

final class CardTerminal {
  static void authorise() throws InterruptedException {
    Thread.sleep(210);
  }
}

final class SnowReport {
  static double depth(int piste) {
    return IntStream.range(0, 60_000).mapToDouble(cell -> Math.cbrt(cell + piste)).sum();
  }
}
