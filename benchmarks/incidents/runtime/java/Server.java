package org.tinyserve;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;

/** A loopback HTTP server for requests of the form {@code /path?id=N}. */
public final class Server {
  public interface Handler {
    Object handle(int id) throws Exception;
  }

  private static final Log LOG = new Log(Server.class);
  private static final boolean LOGS_REQUESTS = Settings.get("access_log", "").isEmpty();
  private final HttpServer http = HttpServer.create();

  public Server(Executor workers) throws IOException {
    http.setExecutor(workers);
  }

  public Server(int workers, String prefix) throws IOException {
    this(Executors.newFixedThreadPool(workers, threads(prefix)));
  }

  public static ThreadFactory threads(String prefix) {
    var count = new AtomicInteger();
    return task -> new Thread(task, prefix + count.incrementAndGet());
  }

  public Server route(String path, Handler handler) {
    http.createContext(path, exchange -> dispatch(exchange, handler));
    return this;
  }

  public void start() throws IOException {
    int port = Integer.parseInt(Settings.get("port", "0"));
    http.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 128);
    http.start();
    long heapMb = Runtime.getRuntime().maxMemory() >> 20;
    LOG.info("Started version %s on port %d, max heap %d MB", Settings.release(), port, heapMb);
  }

  private static void dispatch(HttpExchange exchange, Handler handler) throws IOException {
    long started = System.nanoTime();
    var uri = exchange.getRequestURI();
    int status = 200;
    Object body = "error";
    try {
      body = handler.handle(Integer.parseInt(uri.getQuery().substring("id=".length())));
    } catch (Exception e) {
      status = 500;
      LOG.error("Request processing failed for " + uri.getPath(), e);
    }
    long millis = (System.nanoTime() - started) / 1_000_000;
    if (LOGS_REQUESTS) LOG.info("GET %s completed with status %d in %d ms", uri, status, millis);
    try (exchange) {
      byte[] bytes = String.valueOf(body).getBytes();
      exchange.sendResponseHeaders(status, bytes.length);
      exchange.getResponseBody().write(bytes);
    }
  }
}
