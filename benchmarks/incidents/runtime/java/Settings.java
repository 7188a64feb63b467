package org.tinyserve;

import java.io.FileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Properties;

/** The settings that the recorder wrote, read once at startup. */
public final class Settings {
  private static final Properties VALUES = new Properties();

  static {
    try (var file = new FileReader("app.properties")) {
      VALUES.load(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static String get(String key, String fallback) {
    return VALUES.getProperty(key, fallback);
  }

  public static String release() {
    return get("release", "1.0.0");
  }
}
