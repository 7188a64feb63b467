package games.lastorders.quiz;

import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** A live quiz. Players long-poll for the next question, and most workers have nothing to do. */
public final class PubQuiz {
  private static final Log LOG = new Log(PubQuiz.class);

  public static void main(String[] args) throws Exception {
    var workers = (ThreadPoolExecutor) Executors.newFixedThreadPool(60, Server.threads("play-"));
    workers.prestartAllCoreThreads();
    var board = new QuestionBoard();
    Executors.newSingleThreadScheduledExecutor(Server.threads("quizmaster-"))
        .scheduleAtFixedRate(board::reveal, 0, 1500, TimeUnit.MILLISECONDS);
    new Server(workers).route("/poll", id -> board.next()).route("/answer", PubQuiz::mark).start();
  }

  static Object mark(int id) {
    if (id % 16 == 0) LOG.error("Answer arrived after the bell", new IllegalStateException());
    if (id % 69 == 1) LOG.warn("Team %d chose a name that is taken", id % 50);
    if (id % 81 == 2) LOG.info("Team %d played its joker", id % 50);
    var spellings = IntStream.range(0, 20_000).mapToObj(Integer::toString);
    return spellings.filter(Integer.toString(id)::contains).count();
  }
}

final class QuestionBoard {
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition revealed = lock.newCondition();
  private int question;

  void reveal() {
    lock.lock();
    try {
      question++;
      revealed.signalAll();
    } finally {
      lock.unlock();
    }
  }

  int next() throws InterruptedException {
    lock.lock();
    try {
      for (int seen = question; seen == question; ) revealed.await();
      return question;
    } finally {
      lock.unlock();
    }
  }
}
