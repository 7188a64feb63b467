package io.footfall.ingest;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.tinyserve.*;

/** Page views, which pile up in a batch until a timer ships it. */
public final class Clickstream {
  private static final Log LOG = new Log(Clickstream.class);
  private static final SegmentBuffer BUFFER = new SegmentBuffer();

  public static void main(String[] args) throws Exception {
    Executors.newSingleThreadScheduledExecutor(Server.threads("shipper-"))
        .scheduleAtFixedRate(Clickstream::ship, 4, 4, TimeUnit.SECONDS);
    new Server(4, "collect-").route("/beacon", Clickstream::collect).start();
  }

  static Object collect(int site) {
    if (site % 17 == 0) LOG.error("Beacon truncated", new IllegalArgumentException("site " + site));
    for (int n = 0; n < 400; n++) BUFFER.add(AgentParser.parse(site, n));
    return "accepted";
  }

  private static void ship() {
    LOG.info("Shipped a segment of %d views", BUFFER.drain().size());
  }
}

record PageView(int site, String browser) {}

final class AgentParser {
  static PageView parse(int site, int build) {
    var header = "Mozilla/5.0 (X11; Linux x86_64; rv:%d) Gecko Firefox/%d".formatted(build, build);
    var words = header.split("[ ;()]+");
    return new PageView(site, words[words.length - 1]);
  }
}

final class SegmentBuffer {
  private List<PageView> views = new ArrayList<>();

  synchronized void add(PageView view) {
    views.add(view);
  }

  synchronized List<PageView> drain() {
    var full = views;
    views = new ArrayList<>();
    return full;
  }
}
