require "net/http"
require_relative "stores"

class Bistro
  def call(env)
    began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    status, body = answer(*env["PATH_INFO"].split("/").drop(1))
    took = (Process.clock_gettime(Process::CLOCK_MONOTONIC) - began) * 1000
    LOG.info("method=#{env["REQUEST_METHOD"]} path=#{env["PATH_INFO"]} status=#{status} " \
             "duration=#{took.round(1)}ms ip=#{env["HTTP_X_FORWARDED_FOR"].split(",").first}")
    [status, { "Content-Type" => "application/json" }, [body.to_json]]
  end

  def answer(action, id = nil)
    %w[menu history order delivery coupon].include?(action) ? send(action, id.to_i) : [404, {}]
  rescue StandardError => e
    LOG.error("#{e.class} (#{e.message}):\n  #{e.backtrace.first(12).join("\n  ")}")
    [500, {}]
  end

  def menu(id)
    cached = REDIS.get("menu:#{id}")
    return [200, cached] if cached

    dish = sql("SELECT name, price FROM dishes WHERE id = #{id}").to_json
    REDIS.setex("menu:#{id}", ENV.fetch("MENU_TTL").to_i, dish)
    [200, dish]
  end

  def history(id)
    [200, sql("SELECT dish_id, total, state FROM orders WHERE customer = 'customer-#{id}'")]
  end

  def order(id)
    if REDIS.llen("queue:kitchen") > ENV.fetch("MAX_BACKLOG").to_i
      LOG.warn("not taking orders: the kitchen is behind")
      return [503, {}]
    end
    number = sql("INSERT INTO orders (customer, dish_id, total, state) " \
                 "VALUES ('customer-#{id}', #{id}, 900, 'new')")
    REDIS.rpush("queue:kitchen", { order: number, quantity: 1 }.to_json)
    [201, receipt(number)]
  end

  def receipt(number)
    File.open("receipts/#{number}.txt", "w") { |file| file.puts("order #{number}") }
    { order: number }
  end

  def delivery(id)
    uri = URI("#{ENV.fetch("ROUTING_URL")}/eta/#{id}")
    limits = { read_timeout: ENV.fetch("ROUTING_TIMEOUT").to_f, max_retries: 0 }
    [200, Net::HTTP.start(uri.host, uri.port, **limits) { |http| http.get(uri.path).body }]
  end

  def coupon(id)
    LOG.warn("coupon SPRING#{id} has expired")
    [422, {}]
  end
end

LOG.info("bistro #{ENV.fetch("RELEASE")} booted")
run Bistro.new
