"""Configuration that is unmistakable under any name."""

import postmortem as pm

NGINX = """\
worker_processes 2;
events { worker_connections 512; }
http {
    upstream app { server 10.0.0.7:8000 max_fails=2; server 10.0.0.8:8000; }
    server {
        listen 80;  # and 443 at the balancer
        location /api {
            proxy_pass http://app;
            proxy_set_header Host $host;
        }
    }
}
"""

FILES = {"configuration": (pm.read_config, NGINX)}
