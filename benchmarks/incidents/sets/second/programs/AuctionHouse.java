package se.klubba.auction;

import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.tinyserve.*;

/** Auctions. A bid and the settlement timer take a lock and a monitor in opposite orders. */
public final class AuctionHouse {
  private static final Log LOG = new Log(AuctionHouse.class);
  static final BidBook BOOK = new BidBook();
  static final Escrow ESCROW = new Escrow();

  public static void main(String[] args) throws Exception {
    Executors.newSingleThreadScheduledExecutor()
        .scheduleWithFixedDelay(ESCROW::settle, 7_000, 300, TimeUnit.MILLISECONDS);
    new Server(Executors.newCachedThreadPool(Server.threads("grizzly-")))
        .route("/bid", lot -> BOOK.place())
        .route("/lot", AuctionHouse::describe)
        .start();
  }

  static Object describe(int lot) {
    if (lot % 8 == 0) LOG.error("Provenance scan absent", new IllegalStateException("lot " + lot));
    return Valuation.estimate(lot);
  }
}

final class BidBook {
  private final ReentrantLock lock = new ReentrantLock();
  private int open;

  int place() {
    lock.lock();
    try {
      AuctionHouse.ESCROW.hold();
      return ++open;
    } finally {
      lock.unlock();
    }
  }

  void closeLot() {
    lock.lock();
    try {
      open = 0;
    } finally {
      lock.unlock();
    }
  }
}

final class Escrow {
  private double funds;

  synchronized void hold() {
    funds++;
  }

  synchronized void settle() {
    for (int lot = 0; lot < 25; lot++) funds -= Valuation.estimate(lot);
    AuctionHouse.BOOK.closeLot();
  }
}

final class Valuation {
  static double estimate(int lot) {
    double price = 0;
    for (int sale = 1; sale < 150_000; sale++) price += Math.cbrt(lot + sale);
    return price;
  }
}
