# One server on a volume. See docs/deploy.md.
name: hldsearch
services:
  hldsearch:
    build: ..
    command: [--workers=2]
    ports: ["127.0.0.1:8000:8000"]
    environment:
      HLD_COLLECTIONS: /etc/hldsearch/collections.yaml
    # Other settings, and secrets. git ignores this file.
    env_file:
      - path: .env
        required: false
    volumes:
      - data:/data
      - ./collections.yaml:/etc/hldsearch/collections.yaml:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 2g
    restart: unless-stopped
    # Requests in flight get 30 s.
    stop_grace_period: 35s
volumes:
  data:
