package org.keyhold.unlock;

import java.security.GeneralSecurityException;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.tinyserve.*;

/** A password vault. Stretching keys is meant to cost CPU, and the session table is always full. */
public final class Vault {
  private static final Log LOG = new Log(Vault.class);
  private static final SessionTable SESSIONS = new SessionTable();

  public static void main(String[] args) throws Exception {
    for (int user = 1; user <= SessionTable.CAPACITY; user++) SESSIONS.open(-user);
    // Compiled before it listens, so that the first requests cost what the later ones do.
    for (int user = 0; user < 150; user++) KeyStretcher.derive(user);
    new Server(4, "unlock-").route("/unlock", Vault::unlock).start();
  }

  static Object unlock(int user) throws GeneralSecurityException {
    if (user % 8 == 0) LOG.error("Second factor timed out", new SecurityException("user " + user));
    SESSIONS.open(user);
    return KeyStretcher.derive(user).length;
  }
}

final class KeyStretcher {
  static byte[] derive(int user) throws GeneralSecurityException {
    var spec = new PBEKeySpec(("phrase" + user).toCharArray(), new byte[16], 25_000, 256);
    return SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256").generateSecret(spec).getEncoded();
  }
}

record Session(int user, byte[] envelope) {}

final class SessionTable {
  static final int CAPACITY = 20_000;
  private final Map<Integer, Session> sessions = new LinkedHashMap<>();

  synchronized void open(int user) {
    sessions.put(user, new Session(user, new byte[512]));
    if (sessions.size() > CAPACITY) sessions.remove(sessions.keySet().iterator().next());
  }
}
