cluster: prod-eu-1
replicas: 6
memory_limit: 768Mi

max_restarts: 5
restart_window: 10m
health_timeout: 30s

database:
  host: pgbouncer.acme.example
  pool_size: 20
