package com.example.billing;

/** Formats the totals of a billing run. */
final class Statement {
    static String line(int account, long cents, long waived) {
        return account + ": " + cents + " cents, " + waived + " waived";
    }
}
