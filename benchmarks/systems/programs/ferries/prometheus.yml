global: {scrape_interval: 2s, scrape_timeout: 2s}
scrape_configs:
  - {job_name: gateway, static_configs: [{targets: ["gateway:8080"]}]}
  - {job_name: accounts, static_configs: [{targets: ["accounts:8000"]}]}
  - {job_name: search, static_configs: [{targets: ["search:8000"]}]}
  - {job_name: booking, static_configs: [{targets: ["booking:8000"]}]}
  - {job_name: fares, static_configs: [{targets: ["fares-1:8000", "fares-2:8000"]}]}
  - {job_name: seats, static_configs: [{targets: ["seats:8000"]}]}
  - {job_name: payments, static_configs: [{targets: ["payments:8000"]}]}
