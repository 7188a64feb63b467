package org.example.broker;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Scanner;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/** A model of a message broker's heartbeat and connection-event paths. */
public final class Broker {
    record NettyEvent(String type, String remoteAddr) {}

    private static final int EVENT_QUEUE = 1_000, HEARTBEAT_QUEUE = 10_000, WORKERS = 32;
    private static final DateTimeFormatter STAMP =
            DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss").withZone(ZoneOffset.ofHours(8));

    private final PrintStream log = new PrintStream("broker.log");
    private final PrintStream rates = new PrintStream("rates.csv");
    private final ProducerRegistry registry = new ProducerRegistry();
    private final BlockingQueue<NettyEvent> events = new LinkedBlockingQueue<>();
    private final AtomicInteger received = new AtomicInteger(), served = new AtomicInteger();
    private final ExecutorService readers = Executors.newCachedThreadPool(named("ServerIO_"));
    private final ThreadPoolExecutor heartbeats = new ThreadPoolExecutor(
            WORKERS, WORKERS, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(HEARTBEAT_QUEUE),
            named("HeartbeatThread_"), new ThreadPoolExecutor.DiscardPolicy());

    private Broker() throws IOException {}

    /** Each number on standard input adds that many abandoned groups. */
    public static void main(String[] args) throws IOException {
        Broker broker = new Broker();
        broker.start(Integer.parseInt(args[0]));
        for (Scanner input = new Scanner(System.in); input.hasNextInt(); System.out.println()) {
            broker.registry.addAbandonedGroups(input.nextInt());
        }
        System.exit(0);
    }

    private void start(int port) throws IOException {
        ServerSocket server = new ServerSocket(port, 512, InetAddress.getLoopbackAddress());
        new Thread(() -> accept(server), "Acceptor").start();
        new Thread(this::dispatchEvents, "NettyEventExecutor").start();
        rates.println("time,heartbeats_received,heartbeats_served,heartbeat_queue,event_queue");
        Executors.newSingleThreadScheduledExecutor(named("BrokerStats_"))
                .scheduleAtFixedRate(this::report, 1, 1, TimeUnit.SECONDS);
        log("INFO", "The broker[broker-a, 127.0.0.1:" + port + "] boot success");
    }

    private void accept(ServerSocket server) {
        try {
            while (true) {
                Socket socket = server.accept();
                readers.execute(() -> read(socket));
            }
        } catch (IOException stopped) {
            log("ERROR", "accept failed: " + stopped);
        }
    }

    private void read(Socket socket) {
        String channel = "127.0.0.1:" + socket.getPort();
        publish(new NettyEvent("CONNECT", channel));
        try (socket) {
            socket.setTcpNoDelay(true);
            var in = new BufferedReader(new InputStreamReader(socket.getInputStream()));
            var out = new PrintStream(socket.getOutputStream());
            for (String line; (line = in.readLine()) != null; received.incrementAndGet()) {
                String[] request = line.split(" ");
                heartbeats.execute(() -> heartbeat(request[0], request[1], channel, out));
            }
        } catch (IOException reset) {
            // A client that gave up resets its connection, which is a close like any other.
        }
        publish(new NettyEvent("CLOSE", channel));
    }

    private void heartbeat(String id, String group, String channel, PrintStream out) {
        registry.register(group, channel);
        served.incrementAndGet();
        out.print(id + "\n");
    }

    private void publish(NettyEvent event) {
        int size = events.size();
        if (size <= EVENT_QUEUE) {
            events.add(event);
        } else {
            log("WARN", "event queue size[" + size + "] enough, so drop this event NettyEvent [type="
                    + event.type() + ", remoteAddr=" + event.remoteAddr() + "]");
        }
    }

    private void dispatchEvents() {
        try {
            while (true) {
                NettyEvent event = events.take();
                if (event.type().equals("CLOSE")) {
                    registry.onClose(event.remoteAddr(), removed -> log("INFO", removed));
                }
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    private void report() {
        rates.printf("%s,%d,%d,%d,%d%n", Instant.now().truncatedTo(ChronoUnit.MILLIS),
                received.getAndSet(0), served.getAndSet(0), heartbeats.getQueue().size(),
                events.size());
        log("INFO", "register broker to name server OK, " + registry.groups() + " groups");
    }

    private void log(String level, String message) {
        log.println(STAMP.format(Instant.now()) + " " + level + " "
                + Thread.currentThread().getName() + " - " + message);
    }

    private static ThreadFactory named(String prefix) {
        AtomicInteger count = new AtomicInteger();
        return task -> new Thread(task, prefix + count.incrementAndGet());
    }
}
