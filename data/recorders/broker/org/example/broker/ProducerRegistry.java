package org.example.broker;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Which connections belong to which producer group. One monitor guards all of it. */
final class ProducerRegistry {
    static final class ProducerGroup {
        final Map<String, Long> lastSeen = new ConcurrentHashMap<>();
    }

    private final Map<String, ProducerGroup> groupChannelTable = new ConcurrentHashMap<>();

    synchronized void register(String group, String channel) {
        groupChannelTable.computeIfAbsent(group, name -> new ProducerGroup())
                .lastSeen.put(channel, System.currentTimeMillis());
    }

    /** A closed channel is looked for in every group, and leaves its empty group behind. */
    synchronized void onClose(String channel, Consumer<String> log) {
        for (Map.Entry<String, ProducerGroup> entry : groupChannelTable.entrySet()) {
            entry.getValue().lastSeen.remove(channel);
        }
        log.accept("NETTY EVENT: remove channel[" + channel + "]");
    }

    /** What clients that came and went long ago have left. */
    void addAbandonedGroups(int count) {
        int target = groupChannelTable.size() + count;
        for (int i = groupChannelTable.size(); i < target; i++) {
            groupChannelTable.put("producer-" + i, new ProducerGroup());
        }
    }

    int groups() {
        return groupChannelTable.size();
    }
}
