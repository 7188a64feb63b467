package io.spincycle.loyalty;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Loyalty points. CardRef has no equals, so a lookup never hits and always adds an entry. */
public final class Laundrette {
  private static final Log LOG = new Log(Laundrette.class);
  private static final List<Branch> BRANCHES =
      IntStream.range(0, 90_000).mapToObj(n -> new Branch("B" + n, n % 180, n % 77)).toList();

  public static void main(String[] args) throws Exception {
    var wallets = new WalletDirectory();
    new Server(4, "vert.x-worker-")
        .route("/nearby", Laundrette::nearest)
        .route("/points", id -> wallets.of(id % 50).size())
        .start();
  }

  static Object nearest(int id) {
    if (id % 18 == 0) LOG.error("Machine telemetry is stale", new IllegalStateException("m" + id));
    if (id % 89 == 1) LOG.warn("Coin box %d is nearly full", id % 40);
    if (id % 101 == 2) LOG.info("Opening hours edited for branch %d", id);
    return BRANCHES.stream().mapToDouble(b -> Math.hypot(b.x() - id % 180, b.y())).min();
  }
}

record Branch(String code, double x, double y) {}

record Stamp(long day, long machine, long points) {}

final class CardRef {
  final int number;

  CardRef(int number) {
    this.number = number;
  }
}

final class WalletDirectory {
  private final Map<CardRef, List<Stamp>> byCard = new ConcurrentHashMap<>();

  List<Stamp> of(int card) {
    return byCard.computeIfAbsent(new CardRef(card), WalletDirectory::load);
  }

  private static List<Stamp> load(CardRef card) {
    return IntStream.range(0, 2500).mapToObj(day -> new Stamp(day, card.number, 5)).toList();
  }
}
