package ch.alpkasse.statements;

import java.util.ArrayList;
import java.util.List;
import org.tinyserve.*;

/** Bank statements. The CSV download copies the whole document for every row that it adds. */
public final class Statements {
  private static final Log LOG = new Log(Statements.class);

  public static void main(String[] args) throws Exception {
    new Server(8, "XNIO-1 task-")
        .route("/balance", Statements::balance)
        .route("/download", account -> new CsvDocument().render(postings(account)).length())
        .start();
  }

  static Object balance(int account) {
    if (account % 18 == 0) LOG.warn("FX fixing is stale for account %d, using last close", account);
    if (account % 45 == 0) LOG.error("Mandate has no signatory", new IllegalStateException("KYC"));
    return InterestAccrual.accrue(account);
  }

  private static List<Posting> postings(int account) {
    var postings = new ArrayList<Posting>();
    for (int n = 0; n < 5_000; n++) postings.add(new Posting("Standing order " + n, account + n));
    return postings;
  }
}

record Posting(String text, long cents) {}

final class CsvDocument {
  private String body = "text;amount;currency\n";

  String render(List<Posting> postings) {
    postings.forEach(this::addRow);
    return body;
  }

  private void addRow(Posting posting) {
    body += posting.text() + ";" + posting.cents() + ";CHF;booked;domestic payment\n";
  }
}

final class InterestAccrual {
  static double accrue(int account) {
    double interest = 0;
    for (int day = 1; day < 150_000; day++) interest += Math.log1p(account / (365.0 * day));
    return interest;
  }
}
