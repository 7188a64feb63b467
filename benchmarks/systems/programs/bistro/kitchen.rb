require_relative "stores"

def cook(job)
  plates = 1 * job.fetch("quantity")
  sql("UPDATE orders SET state = 'cooking' WHERE id = #{job.fetch("order")}")
  LOG.info("ticket printed order=#{job["order"]} plates=#{plates} backlog=#{REDIS.llen("queue:kitchen")}")
end

LOG.info("kitchen worker #{ENV.fetch("RELEASE")} started")
loop do
  _, payload = REDIS.blpop("queue:kitchen", timeout: 1)
  cook(JSON.parse(payload)) if payload
rescue StandardError => e
  LOG.error("job #{payload} failed, will retry: #{e.class}: #{e.message}\n  #{e.backtrace.first(4).join("\n  ")}")
  REDIS.lpush("queue:kitchen", payload) if payload
  sleep 1
end
