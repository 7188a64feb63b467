package org.wildwatch.intake;

import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.tinyserve.*;

/** Takes in photos faster than its one tagger can work through them. */
public final class TrailCameras {
  private static final Log LOG = new Log(TrailCameras.class);

  public static void main(String[] args) throws Exception {
    var tagger = new SpeciesTagger();
    new Thread(tagger::drain, "tagger").start();
    new Server(4, "intake-").route("/upload", id -> upload(tagger, id)).start();
  }

  static Object upload(SpeciesTagger tagger, int id) {
    if (id % 23 == 0) LOG.error("Camera sent no GPS fix", new IllegalArgumentException("c" + id));
    if (id % 131 == 1) LOG.warn("Battery of camera %d is below a fifth", id % 90);
    if (id % 149 == 2) LOG.info("Camera %d switched to night mode", id % 90);
    var capture = new Capture(id, new byte[420_000]);
    new Random(id).nextBytes(capture.pixels());
    tagger.submit(capture);
    return Exposure.median(capture);
  }
}

record Capture(int id, byte[] pixels) {}

final class Exposure {
  static int median(Capture capture) {
    int[] levels = new int[20_000];
    Arrays.setAll(levels, i -> capture.pixels()[i * 20]);
    Arrays.sort(levels);
    return levels[levels.length / 2];
  }
}

final class SpeciesTagger {
  private static final Log LOG = new Log(SpeciesTagger.class);
  private final BlockingQueue<Capture> inbox = new LinkedBlockingQueue<>();

  void submit(Capture capture) {
    inbox.add(capture);
  }

  void drain() {
    try {
      while (true) tag(inbox.take());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void tag(Capture capture) throws InterruptedException {
    Thread.sleep(240);
    LOG.info("Tagged capture %d, %d awaiting tags", capture.id(), inbox.size());
  }
}
