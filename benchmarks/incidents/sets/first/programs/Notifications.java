package net.bellhop.push;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Inboxes. A resumed subscription joins the topic and never leaves it. */
public final class Notifications {
  private static final Log LOG = new Log(Notifications.class);
  private static final Topic TOPIC = new Topic();
  private static final List<MessageTemplate> TEMPLATES =
      IntStream.range(0, 50_000).mapToObj(i -> new MessageTemplate(i, "Hello " + i)).toList();

  public static void main(String[] args) throws Exception {
    new Server(4, "XNIO-1 task-")
        .route("/inbox", Notifications::inbox)
        .route("/resume", id -> TOPIC.join(id).user())
        .start();
  }

  static Object inbox(int id) {
    if (id % 23 == 0) LOG.error("Badge count unavailable", new IllegalStateException("no device"));
    var subscription = TOPIC.join(id);
    try {
      return TEMPLATES.stream().filter(template -> template.matches(id)).count();
    } finally {
      TOPIC.subscribers.remove(subscription);
    }
  }
}

final class Topic {
  final List<InboxSubscription> subscribers = new CopyOnWriteArrayList<>();

  InboxSubscription join(int user) {
    var backlog = IntStream.range(0, 120).mapToObj(i -> new PendingNotice(i, new byte[300]));
    var subscription = new InboxSubscription(user, backlog.toList());
    subscribers.add(subscription);
    return subscription;
  }
}

record InboxSubscription(int user, List<PendingNotice> backlog) {}

record PendingNotice(long sequence, byte[] payload) {}

record MessageTemplate(int id, String text) {
  boolean matches(int user) {
    return text.indexOf('0' + user % 10) > 6;
  }
}
