import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Fills a heap with orders of eleven objects each, and dumps it. Usage: Shop FILE ORDERS */
public class Shop {
    record Product(String name) {}

    record Line(Product product, int quantity, long cents) {}

    record Order(String note, List<Line> lines, Order previous) {}

    static final Map<String, Order> ORDERS = new HashMap<>();
    static final List<Product> PRODUCTS = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1000; i++) {
            PRODUCTS.add(new Product("product " + i));
        }
        Order previous = null;
        for (int i = 0; i < Integer.parseInt(args[1]); i++) {
            List<Line> lines = new ArrayList<>(3);
            for (int j = 0; j < 3; j++) {
                lines.add(new Line(PRODUCTS.get((i + j) % 1000), j, i));
            }
            previous = new Order("leave it with the neighbour at number " + i, lines, i % 10 == 0 ? null : previous);
            ORDERS.put("order-" + i, previous);
        }
        previous = null;
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[0], true);
    }
}
