require "dalli"
require "json"
require "logger"
require "pg"
require "sinatra/base"

RELEASE = "2.7.0"
$stdout.sync = true
LOG = Dalli.logger = Logger.new($stdout, level: :info)
LOG.info "loading library #{RELEASE}"

class Library < Sinatra::Base
  use Rack::CommonLogger, File.open("/srv/log/puma/requests.log", "a").tap { _1.sync = true }
  set :dump_errors, false
  PAGES = []

  def sql(query, *values)
    db = Thread.current[:db] ||= PG.connect(host: "postgres", user: "library", dbname: "postgres")
    db.exec_params(query, values).to_a.to_json
  end

  def cache
    Thread.current[:cache] ||= Dalli::Client.new("memcached:11211", down_retry_delay: 1)
  end

  get "/books/:id" do |id|
    LOG.warn "no cover art for book #{id}, using a placeholder" if id.to_i % 11 == 0
    book = cache.fetch("book:#{id}", 5) { sql("SELECT title, shelf FROM books WHERE id = $1", id) }
    File.read("page.html") + book
  end

  get "/search/:words" do |words|
    sql("SELECT * FROM search($1)", words)
  end

  get "/members/:id" do |id|
    cache.set("session:#{id}", Time.now.to_i, 600)
    sql("SELECT name, fines FROM members WHERE id = $1", id)
  end

  post "/loans/:id" do |id|
    sql("UPDATE members SET borrowed = borrowed + 1 WHERE id = $1", id)
    sql("INSERT INTO loans (member) VALUES ($1) RETURNING id", id)
  end

  get "/reviews/:id" do |id|
    JSON.parse(id.to_i % 4 == 0 ? "<p>imported review" : "[]").to_json
  rescue JSON::ParserError => error
    LOG.error "skipping legacy review of book #{id}: #{error.class}: #{error.message}"
    "[]"
  end

  error 500 do
    error = env["sinatra.error"]
    LOG.error "#{request.request_method} #{request.path} failed: #{error.class}: " +
              [error.message.strip, *error.backtrace.first(3)].join("\n\t")
    "Something went wrong"
  end
end

run Library
