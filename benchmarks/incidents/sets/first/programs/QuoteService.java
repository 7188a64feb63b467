package com.harbourline.shipping;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Freight quotes. Release 3.9.0 keeps lanes in order, in a list instead of a set. */
public final class QuoteService {
  private static final Log LOG = new Log(QuoteService.class);
  private static final List<String> LANES =
      IntStream.range(0, 3000).mapToObj(i -> "LANE-" + (10000 + i % 2400)).toList();

  public static void main(String[] args) throws Exception {
    new Server(8, "http-nio-exec-").route("/quote", QuoteService::quote).start();
  }

  static Object quote(int id) {
    if (id % 29 == 0) {
      LOG.error("Fuel surcharge feed rejected account " + id, new SecurityException("expired"));
    }
    return LaneFilter.distinct(LANES).size() * RouteRanker.bestDistance(id);
  }
}

final class LaneFilter {
  private static final boolean ORDERED = Settings.release().equals("3.9.0");

  static Collection<String> distinct(List<String> lanes) {
    Collection<String> seen = ORDERED ? new ArrayList<>() : new HashSet<>();
    for (String lane : lanes) if (!seen.contains(lane)) seen.add(lane);
    return seen;
  }
}

final class RouteRanker {
  static long bestDistance(int origin) {
    long best = Long.MAX_VALUE;
    for (long port = 1; port < 900_000; port++) best = Math.min(best, origin * 7919L % port + port);
    return best;
  }
}
