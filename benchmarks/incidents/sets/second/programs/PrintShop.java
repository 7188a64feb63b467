package it.tipografia.jobs;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.Executors;
import org.tinyserve.*;

/** Print jobs. Its pool starts a thread a request up to a cap, and its spooler sleeps in a lock. */
public final class PrintShop {
  private static final Log LOG = new Log(PrintShop.class);

  public static void main(String[] args) throws Exception {
    var background = Executors.newCachedThreadPool(Server.threads("press-"));
    background.submit(new Spooler()::watch);
    background.submit(PrintShop::awaitOperator);
    new Server(90, "job-runner-").route("/proof", PrintShop::proof).start();
  }

  static Object proof(int job) throws InterruptedException {
    if (job % 9 == 0) LOG.error("Font not embedded", new IllegalArgumentException("job " + job));
    return Halftone.coverage(job) + PaperSupplier.sheetsInStock();
  }

  private static Object awaitOperator() throws Exception {
    try (var console = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return console.accept();
    }
  }
}

final class Spooler {
  private static final Log LOG = new Log(Spooler.class);

  synchronized Object watch() throws InterruptedException {
    while (true) {
      Thread.sleep(2_500);
      LOG.info("Hot folder scanned, 0 files blocked, 0 failed");
    }
  }
}

final class PaperSupplier {
  static int sheetsInStock() throws InterruptedException {
    Thread.sleep(180);
    return 5_000;
  }
}

final class Halftone {
  static double coverage(int job) {
    double ink = 0;
    for (int dot = 0; dot < 150_000; dot++) ink += Math.abs(Math.cos(job + dot * 0.26));
    return ink;
  }
}
