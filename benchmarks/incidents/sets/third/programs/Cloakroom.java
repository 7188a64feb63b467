package de.garderobe.tags;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.tinyserve.*;

/** Issues cloakroom tags, and keeps a stub of each in a spool folder. */
public final class Cloakroom {
  private static final Log LOG = new Log(Cloakroom.class);

  public static void main(String[] args) throws Exception {
    var stubs = new StubSpool(Files.createDirectory(Path.of("spool")));
    new Server(4, "nio-exec-").route("/tag", id -> tag(stubs, id)).start();
  }

  static Object tag(StubSpool stubs, int id) throws IOException {
    if (id % 20 == 0) LOG.error("Rail sensor gave no weight", new IllegalStateException("rail"));
    if (id % 77 == 1) LOG.warn("Umbrella stand %d is full", id % 3);
    stubs.keep(id);
    return IntStream.range(0, 50_000).map(hook -> (hook ^ id) % 997).sum();
  }
}

record StubSpool(Path folder) {
  void keep(int tag) throws IOException {
    Files.writeString(folder.resolve(tag + ".stub"), "issued");
  }
}
