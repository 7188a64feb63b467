package com.example.billing;

import java.util.ArrayList;
import java.util.List;

/** Splits an account's usage into what is billed and what is waived. */
final class Settlement {
    static long[] settle(List<Usage> source) {
        List<Usage> billable = new ArrayList<>(source.stream().filter(Usage::isBillable).toList());
        source.removeAll(billable);
        return new long[] {billable.stream().mapToLong(usage -> usage.cents).sum(), source.size()};
    }
}
