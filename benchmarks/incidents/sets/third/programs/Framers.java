package art.mitre.workshop;

import java.util.Random;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** A picture framer's shop, with two kinds of request that each cost a few milliseconds. */
public final class Framers {
  private static final Log LOG = new Log(Framers.class);

  public static void main(String[] args) throws Exception {
    new Server(6, "shop-io-")
        .route("/estimate", id -> MouldingCutter.offcut(check(id)))
        .route("/mount", id -> MountColours.closest(check(id)))
        .start();
  }

  static int check(int job) {
    if (job % 18 == 0) LOG.error("Glass size is not stocked", new IllegalArgumentException("A0"));
    if (job % 93 == 1) LOG.warn("Job %d gives inches, taken as centimetres", job);
    if (job % 107 == 2) LOG.info("Gift wrap added to job %d", job);
    return job;
  }
}

final class MouldingCutter {
  static int offcut(int job) {
    return new Random(job).ints(40_000, 100, 3000).sorted().reduce(0, (a, b) -> (a + b) % 3000);
  }
}

final class MountColours {
  static double closest(int job) {
    return IntStream.range(0, 80_000).mapToDouble(n -> Math.hypot(n, job % 255)).min().orElse(0);
  }
}
