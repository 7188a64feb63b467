package de.aktenwerk.archive;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel.MapMode;
import java.util.TreeMap;
import org.tinyserve.*;

/** A document store. Reading a cold segment asks for a collection, to get the file unmapped. */
public final class ArchiveServer {
  public static void main(String[] args) throws Exception {
    var index = new TitleIndex();
    new Server(6, "worker-")
        .route("/find", index::find)
        .route("/restore", SegmentReader::read)
        .start();
  }
}

final class TitleIndex {
  private static final Log LOG = new Log(TitleIndex.class);
  private final TreeMap<Integer, String> titles = new TreeMap<>();

  TitleIndex() {
    for (int id = 0; id < 400_000; id++) titles.put(id, "Case file " + id);
  }

  long find(int id) {
    if (id % 21 == 0) LOG.error("Preview missing for document " + id, new IOException("no page"));
    return titles.subMap(id, id + 40_000).values().stream().filter(t -> t.endsWith("77")).count();
  }
}

final class SegmentReader {
  static int read(int id) throws IOException {
    try (var file = new RandomAccessFile("segment.dat", "rw")) {
      return file.getChannel().map(MapMode.READ_WRITE, 0, 1 << 17).get(id);
    } finally {
      release();
    }
  }

  private static void release() {
    System.gc();
  }
}
