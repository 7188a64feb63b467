package net.gatewise.entry;

import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.tinyserve.*;

/** Admits visitors to a stadium. From release 6.1 a gate's key is derived anew for each pass. */
public final class Turnstiles {
  private static final Log LOG = new Log(Turnstiles.class);

  public static void main(String[] args) throws Exception {
    var passes = new PassVerifier(new GateKeys());
    new Server(6, "xnio-task-").route("/admit", id -> admit(passes, id)).start();
  }

  static Object admit(PassVerifier passes, int id) throws Exception {
    if (id % 21 == 0) LOG.error("Pass scanned twice", new IllegalStateException("pass " + id));
    if (id % 97 == 1) LOG.warn("Reader at gate %d reports a dirty lens", id % 4);
    if (id % 113 == 2) LOG.info("Steward opened the side gate for a group of %d", id % 30);
    return passes.accepts(id) + " " + CrowdModel.medianWait(id);
  }
}

record PassVerifier(GateKeys keys) {
  boolean accepts(int pass) throws Exception {
    return keys.forGate(pass % 2)[pass % 32] != 0;
  }
}

final class GateKeys {
  private final Map<Integer, byte[]> known = new ConcurrentHashMap<>();

  byte[] forGate(int gate) throws Exception {
    if (Settings.release().startsWith("6.1")) return derive(gate);
    if (!known.containsKey(gate)) known.put(gate, derive(gate));
    return known.get(gate);
  }

  private byte[] derive(int gate) throws Exception {
    var spec = new PBEKeySpec(("gate" + gate).toCharArray(), new byte[16], 25_000, 256);
    return SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256").generateSecret(spec).getEncoded();
  }
}

final class CrowdModel {
  static int medianWait(int seed) {
    int[] waits = new Random(seed).ints(40_000, 0, 9000).toArray();
    Arrays.sort(waits);
    return waits[waits.length / 2];
  }
}
