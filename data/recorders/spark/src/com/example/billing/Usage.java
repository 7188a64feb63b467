package com.example.billing;

import java.io.Serializable;

/** One metered use of a product. */
public final class Usage implements Serializable {
    final long id;
    final int account;
    final String product, region, plan, currency;
    final long startedAt, seconds, cents;

    Usage(long id, int account) {
        this.id = id;
        this.account = account;
        this.product = "product-" + id % 40;
        this.region = "region-" + id % 7;
        this.plan = id % 3 == 0 ? "flat" : "metered";
        this.currency = "EUR";
        this.startedAt = 1_700_000_000L + id * 13;
        this.seconds = id % 900;
        this.cents = id % 50 == 0 ? 0 : 1 + id % 977;
    }

    boolean isBillable() {
        return cents > 0;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Usage usage && id == usage.id;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(id);
    }
}
