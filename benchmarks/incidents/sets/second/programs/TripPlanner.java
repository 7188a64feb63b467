package fr.correspondance.trips;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.tinyserve.*;

/** Rail journeys. A group's tasks wait for tasks of their own, queued on the same small pool. */
public final class TripPlanner {
  private static final Log LOG = new Log(TripPlanner.class);
  static final ExecutorService POOL = Executors.newFixedThreadPool(4, Server.threads("async-"));

  public static void main(String[] args) throws Exception {
    new Server(40, "front-")
        .route("/journey", TripPlanner::journey)
        .route("/group", id -> POOL.submit(() -> GroupItinerary.assemble(id)).get())
        .start();
  }

  static Object journey(int id) throws Exception {
    if (id % 12 == 0) LOG.error("Platform not announced", new IllegalStateException("stop " + id));
    return POOL.submit(() -> Timetable.earliestArrival(id)).get();
  }
}

final class GroupItinerary {
  static long assemble(int group) throws Exception {
    long latest = 0;
    for (int member = 0; member < 12; member++) {
      int origin = group + member;
      reserveSeat();
      var leg = TripPlanner.POOL.submit(() -> Timetable.earliestArrival(origin));
      latest = Math.max(latest, leg.get());
    }
    return latest;
  }

  private static void reserveSeat() throws InterruptedException {
    Thread.sleep(60);
  }
}

final class Timetable {
  static long earliestArrival(int origin) {
    long best = Long.MAX_VALUE;
    for (long run = 1; run < 600_000; run++) best = Math.min(best, origin * 7919L % run + 9);
    return best;
  }
}
