/** With the argument `deadlock`, two threads take two locks in opposite orders. */
public class Bank {
    static final Object accounts = new Object(), ledger = new Object();

    public static void main(String[] arguments) throws Exception {
        boolean isCrossed = arguments[0].equals("deadlock");
        new Thread(Bank::transfer, "transfer-1").start();
        new Thread(isCrossed ? Bank::audit : Bank::transfer, "audit-1").start();
        pause(500);
        System.out.println(java.time.Instant.now() + " INFO open for business");
        for (int round = 0; round < 5_000; round++) {
            interest();
            pause(30);
        }
    }

    static void transfer() {
        synchronized (accounts) {
            pause(200);
            synchronized (ledger) {}
        }
    }

    static void audit() {
        synchronized (ledger) {
            pause(200);
            synchronized (accounts) {}
        }
    }

    static long interest() {
        long sum = 0, end = System.nanoTime() + Long.getLong("work.ms", 2) * 1_000_000;
        while (System.nanoTime() < end) sum += Long.toString(sum).hashCode();
        return sum;
    }

    static void pause(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }
}
