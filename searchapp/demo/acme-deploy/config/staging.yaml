cluster: staging-eu-1
replicas: 2
memory_limit: 512Mi

# Stricter than production, so that a crash shows up here first.
max_restarts: 2
restart_window: 10m
health_timeout: 90s
