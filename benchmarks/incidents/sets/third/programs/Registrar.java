package edu.northfield.records;

import java.sql.SQLTransientConnectionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Student records. A diploma keeps its connection while it waits to be sealed. */
public final class Registrar {
  private static final Log LOG = new Log(Registrar.class);
  static final DataSource DB = new DataSource();

  public static void main(String[] args) throws Exception {
    new Server(32, "https-jsse-exec-")
        .route("/timetable", Registrar::timetable)
        .route("/diploma", DiplomaIssuer::issue)
        .start();
  }

  static Object timetable(int id) throws Exception {
    if (id % 17 == 0) LOG.error("Tutor has no office hours", new IllegalStateException("t" + id));
    if (id % 67 == 1) LOG.warn("Room %d is booked beyond its seats", id % 300);
    if (id % 91 == 2) LOG.info("Prospectus link refreshed for course %d", id % 80);
    try (var connection = DB.connect()) {
      connection.query();
    }
    return ClashFinder.count(id);
  }
}

final class DataSource {
  private final Semaphore free = new Semaphore(5, true);

  Connection connect() throws InterruptedException, SQLTransientConnectionException {
    if (free.tryAcquire(600, TimeUnit.MILLISECONDS)) return new Connection(free);
    throw new SQLTransientConnectionException(
        "records-db: no connection after 600ms (in use 5/5, queued " + free.getQueueLength() + ")");
  }
}

record Connection(Semaphore free) implements AutoCloseable {
  void query() throws InterruptedException {
    Thread.sleep(4);
  }

  @Override
  public void close() {
    free.release();
  }
}

final class DiplomaIssuer {
  static Object issue(int student) throws Exception {
    try (var connection = Registrar.DB.connect()) {
      connection.query();
      return SealDevice.stamp(student);
    }
  }
}

final class SealDevice {
  static String stamp(int student) throws InterruptedException {
    Thread.sleep(2200 + student % 600);
    return "seal-" + student;
  }
}

final class ClashFinder {
  static long count(int student) {
    return IntStream.range(0, 40_000).map(n -> n * student % 9973).distinct().count();
  }
}
