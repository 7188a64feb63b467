package com.tillpoint.payments;

import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.locks.ReentrantLock;
import org.tinyserve.*;

/** Card payments. The journal waits for its replica while it holds its only lock. */
public final class PaymentApi {
  private static final Log LOG = new Log(PaymentApi.class);
  private static final AuditJournal JOURNAL = new AuditJournal();

  public static void main(String[] args) throws Exception {
    new ScheduledThreadPoolExecutor(30, Server.threads("settlement-")).prestartAllCoreThreads();
    new Server(Executors.newFixedThreadPool(20)).route("/charge", PaymentApi::charge).start();
  }

  static Object charge(int id) throws InterruptedException {
    if (id % 13 == 0) LOG.error("Card declined by issuer", new IllegalStateException("code 51"));
    double risk = FraudScore.of(id);
    JOURNAL.append();
    return risk;
  }
}

final class AuditJournal {
  private final ReentrantLock lock = new ReentrantLock(true);

  void append() throws InterruptedException {
    lock.lock();
    try {
      replicate();
    } finally {
      lock.unlock();
    }
  }

  private void replicate() throws InterruptedException {
    Thread.sleep(30);
  }
}

final class FraudScore {
  static double of(int id) {
    double score = 0;
    for (int feature = 1; feature < 60_000; feature++) score += Math.tanh(id % feature * 1e-4);
    return score;
  }
}
