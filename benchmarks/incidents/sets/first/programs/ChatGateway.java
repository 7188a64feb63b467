package im.parley.gateway;

import java.io.EOFException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.tinyserve.*;

/** Chat over long polls: most threads wait, many on one monitor, and that is their job. */
public final class ChatGateway {
  private static final Log LOG = new Log(ChatGateway.class);

  public static void main(String[] args) throws Exception {
    new ScheduledThreadPoolExecutor(32, Server.threads("attachment-")).prestartAllCoreThreads();
    var room = new Room();
    new Server(64, "conn-")
        .route("/poll", id -> room.awaitAnnouncement())
        .route("/say", ChatGateway::say)
        .start();
  }

  static Object say(int id) {
    if (id % 16 == 0) LOG.error("Read receipt dropped", new EOFException("client " + id));
    return EmojiShortcodes.expand(("hello :wave: " + id).repeat(8000)).length();
  }
}

final class Room {
  synchronized String awaitAnnouncement() throws InterruptedException {
    wait(2000);
    return "[]";
  }
}

final class EmojiShortcodes {
  static String expand(String text) {
    return text.replaceAll(":([a-z]+):", "<$1>");
  }
}
