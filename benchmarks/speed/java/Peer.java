import java.io.File;
import java.util.List;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;

/** The same four figures as heap.py takes, from VisualVM's heap library. */
public class Peer {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        long objects = 0;
        for (Object each : heap.getAllClasses()) {
            JavaClass type = (JavaClass) each;
            objects += type.getName().equals("java.lang.Class") ? 0 : type.getInstancesCount();
        }
        JavaClass orders = heap.getJavaClassByName("Shop$Order");
        Instance map = (Instance) heap.getJavaClassByName("Shop").getValueOfStaticField("ORDERS");
        System.out.println(List.of(objects, orders.getInstancesCount(),
                orders.getRetainedSizeByClass(), map.getRetainedSize()));
    }
}
