package com.example.billing;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Settles every account. A few accounts hold most of the rows. */
public final class BillingJob {
    private static final int ACCOUNTS = 16;

    public static void main(String[] args) {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("billing"))) {
            JavaPairRDD<Integer, Usage> usage = spark
                    .parallelize(IntStream.range(0, ACCOUNTS).boxed().toList(), 4)
                    .flatMap(account -> usageOf(account).iterator())
                    .mapToPair(row -> new Tuple2<>(row.account, row));
            System.out.println(usage.mapValues(row -> row.seconds).reduceByKey(Long::sum).count());
            usage.groupByKey(new HashPartitioner(ACCOUNTS))
                    .mapToPair(group -> new Tuple2<>(group._1, Settlement.settle(copy(group._2))))
                    .repartition(2)
                    .map(total -> Statement.line(total._1, total._2[0], total._2[1]))
                    .collect()
                    .forEach(System.out::println);
        }
    }

    private static List<Usage> usageOf(int account) {
        long rows = Math.round(12_000 * Math.pow(0.85, account * 7 % ACCOUNTS));
        return LongStream.range(0, rows)
                .mapToObj(row -> new Usage(account * 1_000_000L + row, account)).toList();
    }

    private static List<Usage> copy(Iterable<Usage> rows) {
        List<Usage> list = new ArrayList<>();
        rows.forEach(list::add);
        return list;
    }
}
