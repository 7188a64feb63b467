package no.ladeverk.csms;

import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import org.tinyserve.*;

/** Car chargers. Release 1.19 opens a link for every status report and closes none. */
public final class ChargePoints {
  private static final Log LOG = new Log(ChargePoints.class);
  private static final boolean LINK_PER_REPORT = Settings.release().equals("1.19");
  private final RoamingLink shared = new RoamingLink();

  public static void main(String[] args) throws Exception {
    var workers = (ThreadPoolExecutor) Executors.newFixedThreadPool(48, Server.threads("ocpp-"));
    workers.prestartAllCoreThreads();
    new Server(workers).route("/status", new ChargePoints()::report).start();
  }

  Object report(int charger) {
    if (charger % 13 == 0) LOG.error("RFID tag blocked", new SecurityException("tag " + charger));
    var link = LINK_PER_REPORT ? new RoamingLink() : shared;
    return link.publish(LoadBalancing.allowedAmps(charger));
  }
}

final class RoamingLink {
  private volatile long lastSeen;

  RoamingLink() {
    new Thread(this::keepAlive).start();
  }

  String publish(double amps) {
    return amps + "@" + lastSeen;
  }

  private void keepAlive() {
    try {
      while (true) {
        lastSeen = System.currentTimeMillis();
        Thread.sleep(15_000);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}

final class LoadBalancing {
  static double allowedAmps(int charger) {
    double amps = 0;
    for (int slot = 0; slot < 160_000; slot++) amps += Math.sin(charger + slot / 96.0);
    return amps;
  }
}
