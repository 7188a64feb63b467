package org.meterworks.ingest;

import java.nio.ByteBuffer;
import java.util.concurrent.ForkJoinPool;
import org.tinyserve.*;

/** Meter readings. Release 2.14.0 takes a new frame buffer for every reading. */
public final class Collector {
  private static final Log LOG = new Log(Collector.class);

  public static void main(String[] args) throws Exception {
    new Server(new ForkJoinPool(3)).route("/batch", Collector::accept).start();
  }

  static Object accept(int meter) {
    if (meter % 17 == 0) LOG.warn("Meter %d clock is ahead, using receive time", meter);
    if (meter % 53 == 0) LOG.error("Unknown firmware", new IllegalArgumentException("v" + meter));
    var encoder = new FrameEncoder();
    long size = 0;
    for (int reading = 0; reading < 900; reading++) size += encoder.encode(meter, reading);
    return size + OutlierScreen.spread(meter);
  }
}

final class FrameEncoder {
  private static final boolean REUSES = !Settings.release().equals("2.14.0");
  private ByteBuffer frame;

  int encode(int meter, int reading) {
    if (frame == null || !REUSES) frame = ByteBuffer.allocate(64 * 1024);
    return frame.clear().putInt(meter).putInt(reading).position();
  }
}

final class OutlierScreen {
  static double spread(int meter) {
    double[] history = new double[8000];
    for (int pass = 1; pass < 120; pass++) {
      for (int i = 1; i < history.length; i++) history[i] = history[i - 1] * 0.9 + meter % pass;
    }
    return history[history.length - 1];
  }
}
