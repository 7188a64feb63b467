package io.couriers.dispatch;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.tinyserve.*;

/** Assigns couriers. The feed polls its queue without ever waiting. */
public final class DispatchApp {
  private static final Log LOG = new Log(DispatchApp.class);

  public static void main(String[] args) throws Exception {
    var feed = new AssignmentFeed();
    new Thread(feed, "bg-2").start();
    new Server(6, "qtp-").route("/assign", id -> assign(feed, id)).start();
    AdminPort.listen();
  }

  static Object assign(AssignmentFeed feed, int id) {
    if (id % 19 == 0) LOG.warn("Courier %d sent a position without accuracy", id);
    if (id % 47 == 0) LOG.error("Push token rejected", new IllegalArgumentException("token " + id));
    feed.pending.add(id);
    return EtaModel.minutes(id);
  }
}

final class AssignmentFeed implements Runnable {
  private static final Log LOG = new Log(AssignmentFeed.class);
  final Queue<Integer> pending = new ConcurrentLinkedQueue<>();

  @Override
  public void run() {
    while (true) LOG.info("Published assignment %d", next());
  }

  private int next() {
    while (true) {
      Integer id = pending.poll();
      if (id != null) return id;
    }
  }
}

final class EtaModel {
  static double minutes(int id) {
    double total = 0;
    for (int leg = 1; leg < 80_000; leg++) total += Math.hypot(id % leg, leg);
    return total;
  }
}

/** Its thread is RUNNABLE in every dump, yet uses no CPU. */
final class AdminPort {
  static void listen() throws Exception {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      while (true) socket.accept().close();
    }
  }
}
