host = ENV.fetch("HOST")
threads ENV.fetch("PUMA_THREADS").to_i, ENV.fetch("PUMA_THREADS").to_i
bind "tcp://#{host}:9292"
activate_control_app "tcp://#{host}:9293", no_token: true
tag host
