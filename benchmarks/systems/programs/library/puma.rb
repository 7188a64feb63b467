bind "tcp://puma:9292"
environment "production"
workers 2
threads 3, 3
log_formatter { |line| "#{Time.now.utc.strftime("%FT%T.%LZ")} [#{Process.pid}] #{line}" }
