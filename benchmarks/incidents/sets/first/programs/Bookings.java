package travel.innkeep.web;

import java.sql.SQLTransientConnectionException;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.tinyserve.*;

/** Hotel rooms. An export keeps its connection while it paces its pages to a partner. */
public final class Bookings {
  private static final Log LOG = new Log(Bookings.class);
  static final ConnectionPool POOL = new ConnectionPool();

  public static void main(String[] args) throws Exception {
    new Server(Executors.newCachedThreadPool(Server.threads("web-")))
        .route("/rooms", Bookings::rooms)
        .route("/calendar", CalendarExport::run)
        .start();
  }

  static Object rooms(int id) throws Exception {
    if (id % 25 == 0) LOG.error("Currency not supported", new IllegalArgumentException("XTS"));
    return RateCalculator.cheapest(id) + POOL.withConnection(RoomRepository::countFree);
  }
}

final class ConnectionPool {
  private final Semaphore free = new Semaphore(5, true);

  <T> T withConnection(Callable<T> work) throws Exception {
    if (!free.tryAcquire(700, TimeUnit.MILLISECONDS)) {
      throw new SQLTransientConnectionException(
          "Connection is not available after 700ms (total=5, waiting=%d)"
              .formatted(free.getQueueLength()));
    }
    try {
      return work.call();
    } finally {
      free.release();
    }
  }
}

final class RoomRepository {
  static int countFree() throws InterruptedException {
    Thread.sleep(6);
    return 12;
  }
}

final class CalendarExport {
  private static final Log LOG = new Log(CalendarExport.class);

  static int run(int hotel) throws Exception {
    LOG.info("Exporting calendar of hotel %d", hotel);
    return Bookings.POOL.withConnection(CalendarExport::sendPages);
  }

  private static int sendPages() throws InterruptedException {
    int page = 0;
    for (; page < 40; page++) Thread.sleep(250);
    return page;
  }
}

final class RateCalculator {
  static double cheapest(int id) {
    double best = Double.MAX_VALUE;
    for (int plan = 1; plan < 70_000; plan++) best = Math.min(best, Math.pow(1.01, id % plan));
    return best;
  }
}
