require "connection_pool"
require "json"
require "logger"
require "mysql2"
require "redis"

$stdout.sync = true
LOG = Logger.new($stdout, level: ENV.fetch("LOG_LEVEL"))
REDIS = ConnectionPool::Wrapper.new(size: 8) do
  Redis.new(url: ENV.fetch("REDIS_URL"), timeout: ENV.fetch("REDIS_TIMEOUT").to_f)
end
DB = ConnectionPool.new(size: 8) do
  Mysql2::Client.new(host: ENV.fetch("DB_HOST"), username: ENV.fetch("DB_USER"), database: "bistro")
end

def sql(statement)
  DB.with { |db| db.query(statement)&.to_a || db.last_id }
end
