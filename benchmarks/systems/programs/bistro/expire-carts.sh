for shard in $(seq 400); do
  redis-cli -h redis keys "*cart:*:$shard:abandoned*" | xargs -r redis-cli -h redis del
done
