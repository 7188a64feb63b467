package com.example.ledger;

import com.sun.net.httpserver.*;
import com.zaxxer.hikari.*;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.net.*;
import java.sql.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import javax.management.ObjectName;
import org.slf4j.*;

public class Ledger {
  static final Logger LOG = LoggerFactory.getLogger(Ledger.class);
  static final Properties SETTINGS = new Properties();
  static final Map<String, byte[]> RENDERED = new ConcurrentHashMap<>();
  static final HikariDataSource POOL = new HikariDataSource();
  static ThreadPoolExecutor workers;

  static int number(String key) {
    return Integer.parseInt(SETTINGS.getProperty(key));
  }

  static void execute(Connection db, String sql, int value) throws SQLException {
    try (PreparedStatement statement = db.prepareStatement(sql)) {
      statement.setInt(1, value);
      statement.execute();
    }
  }

  static int balance(int account) throws Exception {
    try (Connection db = POOL.getConnection()) {
      execute(db, "SELECT balance FROM accounts WHERE id = ?", account);
    }
    return 200;
  }

  static int payee(int account) throws Exception {
    Connection db = POOL.getConnection();
    execute(db, "SELECT kind FROM accounts WHERE id = ?", account);
    db.close();
    if (account % 2 == 0) {
      LOG.warn("Payee {} has no verified address", account);
      return 409;
    }
    return 200;
  }

  static int statement(int account) throws Exception {
    try (Connection db = POOL.getConnection()) {
      String sql = "SELECT * FROM entries WHERE account = ? ORDER BY id DESC LIMIT ";
      execute(db, sql + number("statement.rows"), account);
    }
    RENDERED.put("latest", new byte[1_500_000]);
    return 200;
  }

  static int rates(int currency) throws Exception {
    try (Socket cache = new Socket(SETTINGS.getProperty("cache.host"), 11211)) {
      cache.setSoTimeout(1000);
      var out = new PrintStream(cache.getOutputStream());
      var in = new BufferedReader(new InputStreamReader(cache.getInputStream()));
      out.print("get rate:" + currency + "\r\n");
      if ("END".equals(in.readLine())) {
        out.print("set rate:" + currency + " 0 " + number("cache.ttl-seconds") + " 3\r\n1.1\r\n");
        in.readLine();
      }
    }
    return 200;
  }

  static void assessRisk(int account) throws IOException {
    URLConnection call = new URL(SETTINGS.getProperty("risk.url") + "/score/" + account).openConnection();
    call.setRequestProperty("Connection", "close");
    call.setReadTimeout(number("risk.timeout-ms"));
    try (InputStream in = call.getInputStream()) {
      in.readAllBytes();
    }
  }

  static int transfer(int account) throws Exception {
    assessRisk(account);
    try (Connection db = POOL.getConnection()) {
      db.setAutoCommit(false);
      execute(db, "UPDATE accounts SET balance = balance + 1 WHERE id = ?", 0);
      execute(db, "UPDATE accounts SET balance = balance - 1 WHERE id = ?", account);
      execute(db, "INSERT INTO entries (account, amount) VALUES (?, -1)", account);
      db.commit();
    }
    return 201;
  }

  static void handle(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getPath().split("/");
    int status;
    try {
      int id = Integer.parseInt(path[2]);
      status = switch (path[1]) {
        case "balances" -> balance(id);
        case "payees" -> payee(id);
        case "statements" -> statement(id);
        case "rates" -> rates(id);
        case "transfers" -> transfer(id);
        default -> 404;
      };
    } catch (Throwable failure) {
      LOG.error("{} {} failed", exchange.getRequestMethod(), exchange.getRequestURI(), failure);
      status = 500;
    }
    exchange.sendResponseHeaders(status, -1);
    exchange.close();
  }

  static String metrics() {
    HikariPoolMXBean pool = POOL.getHikariPoolMXBean();
    var heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
    var gauges = new TreeMap<String, Number>(Map.of(
        "hikaricp_connections_active{pool=\"main\"}", pool.getActiveConnections(),
        "hikaricp_connections_idle{pool=\"main\"}", pool.getIdleConnections(),
        "hikaricp_connections_pending{pool=\"main\"}", pool.getThreadsAwaitingConnection(),
        "hikaricp_connections_max{pool=\"main\"}", POOL.getMaximumPoolSize(),
        "executor_active_threads{name=\"http\"}", workers.getActiveCount(),
        "executor_pool_max_threads{name=\"http\"}", workers.getMaximumPoolSize(),
        "executor_queued_tasks{name=\"http\"}", workers.getQueue().size(),
        "jvm_memory_used_bytes{area=\"heap\"}", heap.getUsed(),
        "jvm_memory_max_bytes{area=\"heap\"}", heap.getMax()));
    var page = new StringBuilder();
    gauges.forEach((name, value) ->
        page.append("# TYPE " + name.split("\\{")[0] + " gauge\n" + name + " " + value + "\n"));
    return page.toString();
  }

  /** What jcmd prints. jcmd itself meets a JVM in /tmp, which recorders share. */
  static String diagnose(String command) throws IOException {
    try {
      return (String) ManagementFactory.getPlatformMBeanServer().invoke(
          new ObjectName("com.sun.management:type=DiagnosticCommand"), command,
          new Object[] {new String[0]}, new String[] {String[].class.getName()});
    } catch (javax.management.JMException failure) {
      throw new IOException(failure);
    }
  }

  static void manage(HttpExchange exchange) throws IOException {
    String name = exchange.getRequestURI().getPath().substring(1);
    byte[] page = (name.equals("metrics") ? metrics() : diagnose(name)).getBytes();
    exchange.sendResponseHeaders(200, page.length);
    exchange.getResponseBody().write(page);
    exchange.close();
  }

  static void serve(String host, int port, HttpHandler handler, Executor executor) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress(host, port), 100);
    server.createContext("/", handler);
    server.setExecutor(executor);
    server.start();
  }

  public static void main(String[] arguments) throws Exception {
    String host = arguments[0];
    SETTINGS.load(new FileReader("application.properties"));
    LOG.info("Starting ledger {} on {}", arguments[1], host);
    POOL.setPoolName("main");
    POOL.setJdbcUrl(SETTINGS.getProperty("db.url") + "?ApplicationName=" + host);
    POOL.setUsername(SETTINGS.getProperty("db.user"));
    POOL.setMaximumPoolSize(number("db.pool.size"));
    POOL.setConnectionTimeout(number("db.pool.timeout-ms"));
    POOL.setMaxLifetime(number("db.pool.max-lifetime-ms"));
    balance(1);
    var count = new AtomicInteger();
    workers = (ThreadPoolExecutor) Executors.newFixedThreadPool(
        number("server.threads"), task -> new Thread(task, "http-" + count.incrementAndGet()));
    serve(host, 8001, Ledger::manage, null);
    serve(host, 8000, Ledger::handle, workers);
    LOG.info("Listening on {}:8000", host);
  }
}
