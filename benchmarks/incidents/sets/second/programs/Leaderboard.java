package gg.pinnacle.ranks;

import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.zip.Deflater;
import org.tinyserve.*;

/** Game rankings. A recurring checkpoint compresses the table under its write lock. */
public final class Leaderboard {
  private static final Log LOG = new Log(Leaderboard.class);
  static final ReentrantReadWriteLock LOCK = new ReentrantReadWriteLock();
  static final byte[] SCORES = new byte[2_000_000];

  public static void main(String[] args) throws Exception {
    var random = new Random(1);
    for (int n = 0; n < SCORES.length; n++) SCORES[n] = (byte) random.nextInt(12);
    var timers = Executors.newScheduledThreadPool(2, Server.threads("scheduling-"));
    timers.scheduleWithFixedDelay(new Checkpointer(), 2_000, 2_100, TimeUnit.MILLISECONDS);
    timers.scheduleAtFixedRate(() -> LOG.info("Lease renewed"), 0, 1_700, TimeUnit.MILLISECONDS);
    new Server(24, "rank-io-").route("/rank", Leaderboard::rank).start();
  }

  static Object rank(int player) {
    if (player % 19 == 0) LOG.error("Clan tag rejected", new IllegalArgumentException("length"));
    LOCK.readLock().lock();
    try {
      int ahead = 0;
      for (byte score : SCORES) ahead += score > SCORES[player] ? 1 : 0;
      return ahead;
    } finally {
      LOCK.readLock().unlock();
    }
  }
}

final class Checkpointer implements Runnable {
  private static final Log LOG = new Log(Checkpointer.class);
  private final byte[] image = new byte[Leaderboard.SCORES.length];
  private int generation = 5_210;

  @Override
  public void run() {
    LOG.info("Writing checkpoint %d", ++generation);
    var deflater = new Deflater(Deflater.BEST_COMPRESSION);
    Leaderboard.LOCK.writeLock().lock();
    try {
      int bytes = 0;
      for (int replica = 0; replica < 4; replica++) {
        deflater.reset();
        deflater.setInput(Leaderboard.SCORES);
        deflater.finish();
        bytes += deflater.deflate(image);
      }
      LOG.info("Checkpoint %d is durable, %d bytes", generation, bytes);
    } finally {
      Leaderboard.LOCK.writeLock().unlock();
      deflater.end();
    }
  }
}
