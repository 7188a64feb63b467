package org.tinyserve;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.SimpleFormatter;

/** A logger. The {@code layout} setting names a layout, or is a format string of its own. */
public record Log(Class<?> owner) {
  private static final String LAYOUT = Settings.get("layout", "logback");
  private static final PrintStream FILE = open();

  // Format arguments: 1 time, 2 level, 3 thread, 4 class, 5 simple class, 6 message.
  private static final String LOGBACK = "%1$tF %1$tT.%1$tL [%3$s] %2$-5s %4$s - %6$s";
  private static final String LOG4J = "%1$tF %1$tT,%1$tL %2$-5s [%3$s] %5$s: %6$s";

  public void info(String format, Object... values) {
    write("INFO", format.formatted(values), null);
  }

  public void warn(String format, Object... values) {
    write("WARN", format.formatted(values), null);
  }

  public void error(String message, Throwable cause) {
    write("ERROR", message, cause);
  }

  private void write(String level, String message, Throwable cause) {
    FILE.print(
        switch (LAYOUT) {
          case "logback" -> pattern(LOGBACK, level, message, cause);
          case "log4j" -> pattern(LOG4J, level, message, cause);
          case "jul" -> jul(level, message, cause);
          case "json" -> json(level, message, cause);
          case "logfmt" -> logfmt(level, message, cause);
          default -> pattern(LAYOUT, level, message, cause);
        });
  }

  private String pattern(String format, String level, String message, Throwable cause) {
    var now = ZonedDateTime.now();
    return format.formatted(now, level, thread(), owner.getName(), owner.getSimpleName(), message)
        + "\n"
        + trace(cause);
  }

  private String jul(String level, String message, Throwable cause) {
    var name = level.replace("WARN", "WARNING").replace("ERROR", "SEVERE");
    var event = new LogRecord(Level.parse(name), message);
    var caller = StackWalker.getInstance().walk(frames -> frames.skip(3).findFirst()).orElseThrow();
    event.setSourceClassName(caller.getClassName());
    event.setSourceMethodName(caller.getMethodName());
    event.setThrown(cause);
    return new SimpleFormatter().format(event);
  }

  private String json(String level, String message, Throwable cause) {
    var stack = cause == null ? "" : ",\"stack_trace\":" + quote(trace(cause));
    return """
        {"@timestamp":"%s","level":"%s","thread_name":"%s","logger_name":"%s","message":%s%s}
        """
        .formatted(Instant.now(), level, thread(), owner.getName(), quote(message), stack);
  }

  private String logfmt(String level, String message, Throwable cause) {
    var error = cause == null ? "" : " err=" + quote(cause.toString());
    var component = owner.getSimpleName();
    return "ts=%s level=%s component=%s msg=%s%s\n"
        .formatted(Instant.now(), level.toLowerCase(), component, quote(message), error);
  }

  private static String thread() {
    return Thread.currentThread().getName();
  }

  private static String trace(Throwable cause) {
    var text = new StringWriter();
    if (cause != null) cause.printStackTrace(new PrintWriter(text));
    return text.toString();
  }

  private static String quote(String text) {
    var escaped = text.replace("\\", "\\\\").replace("\"", "\\\"");
    return '"' + escaped.replace("\n", "\\n").replace("\t", "\\t") + '"';
  }

  private static PrintStream open() {
    try {
      var path = "logs/" + Settings.get("log_file", "app.log");
      return new PrintStream(new FileOutputStream(path, true), true);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
