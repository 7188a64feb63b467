package pet.snugpaws.boarding;

import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Pet boarding. The run plan and the feeding chart each call the other under their own lock. */
public final class Kennels {
  private static final Log LOG = new Log(Kennels.class);
  static final RunPlan RUNS = new RunPlan();
  static final FeedingChart MEALS = new FeedingChart();

  public static void main(String[] args) throws Exception {
    new Server(40, "web-")
        .route("/move", RUNS::move)
        .route("/diet", MEALS::revise)
        .route("/walks", Kennels::walks)
        .start();
  }

  static Object walks(int id) {
    if (id % 14 == 0) LOG.error("Microchip not on file", new IllegalArgumentException("#" + id));
    if (id % 61 == 1) LOG.warn("Vaccination of guest %d lapses this month", id);
    if (id % 73 == 2) LOG.info("Lost lead handed in at run %d", id % 30);
    return WalkRota.distance(id);
  }
}

final class RunPlan {
  private int moves;

  synchronized int move(int guest) throws InterruptedException {
    Thread.sleep(70);
    return ++moves + Kennels.MEALS.portion(guest);
  }

  synchronized int runOf(int guest) {
    return (guest + moves) % 30;
  }
}

final class FeedingChart {
  private final ReentrantLock editing = new ReentrantLock();

  int portion(int guest) {
    editing.lock();
    try {
      return 200 + guest % 150;
    } finally {
      editing.unlock();
    }
  }

  int revise(int guest) throws InterruptedException {
    editing.lock();
    try {
      Thread.sleep(90);
      return Kennels.RUNS.runOf(guest);
    } finally {
      editing.unlock();
    }
  }
}

final class WalkRota {
  static double distance(int day) {
    return IntStream.range(0, 120_000).mapToDouble(step -> Math.hypot(step, day)).sum();
  }
}
