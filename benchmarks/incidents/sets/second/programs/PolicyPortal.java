package uk.fenmutual.portal;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import org.tinyserve.*;

/** Insurance. A token lives no longer than its renewal margin, so every caller renews it. */
public final class PolicyPortal {
  private static final Log LOG = new Log(PolicyPortal.class);
  private static final LinkedBlockingQueue<String> LETTERS = new LinkedBlockingQueue<>();
  private final ServiceCredentials credentials = new ServiceCredentials();

  public static void main(String[] args) throws Exception {
    var mailers = Executors.newCachedThreadPool(Server.threads("letter-writer-"));
    for (int n = 0; n < 30; n++) mailers.submit(LETTERS::take);
    new Server(16, "https-jsse-nio-exec-").route("/policy", new PolicyPortal()::policy).start();
  }

  Object policy(int number) throws InterruptedException {
    if (number % 10 == 0) LOG.error("Broker code unknown", new IllegalArgumentException("B-77"));
    return PremiumModel.expectedLoss(number) + credentials.bearer();
  }
}

final class ServiceCredentials {
  private static final Duration MARGIN = Duration.ofMinutes(5);
  private Instant expiry = Instant.EPOCH;

  synchronized String bearer() throws InterruptedException {
    if (Instant.now().plus(MARGIN).isAfter(expiry)) expiry = IdentityClient.grant();
    return "until " + expiry;
  }
}

final class IdentityClient {
  static Instant grant() throws InterruptedException {
    var expiry = Instant.now().plusSeconds(300);
    Thread.sleep(55);
    return expiry;
  }
}

final class PremiumModel {
  static double expectedLoss(int number) {
    double loss = 0;
    for (int year = 1; year < 120_000; year++) loss += Math.exp(-year / (number + 1.0));
    return loss;
  }
}
