package dev.hookline.relay;

import java.io.IOException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.tinyserve.*;

/** Webhooks. Each delayed delivery gets an executor of its own, which is never shut down. */
public final class WebhookRelay {
  private static final Log LOG = new Log(WebhookRelay.class);

  public static void main(String[] args) throws Exception {
    new ScheduledThreadPoolExecutor(40, Server.threads("outbound-io-")).prestartAllCoreThreads();
    new Server(4, "ingress-")
        .route("/send", WebhookRelay::send)
        .route("/schedule", DeferredDelivery::schedule)
        .start();
  }

  static long send(int id) {
    if (id % 18 == 0) LOG.error("Endpoint answered 410 Gone", new IOException("subscriber " + id));
    return PayloadSigner.sign(id);
  }
}

final class DeferredDelivery {
  private static final Log LOG = new Log(DeferredDelivery.class);
  private static final ThreadFactory THREADS = Server.threads("deferred-delivery-");

  static int schedule(int id) {
    var timer = Executors.newScheduledThreadPool(1, THREADS);
    timer.schedule(() -> WebhookRelay.send(id), 100, TimeUnit.MILLISECONDS);
    LOG.info("Event %d will be sent in 100 ms", id);
    return id;
  }
}

final class PayloadSigner {
  static long sign(long state) {
    for (int round = 0; round < 1_500_000; round++) state = Long.rotateLeft(state * 31 + round, 7);
    return state;
  }
}
