name: graphtriage

x-graphtriage: &graphtriage
  env_file: .env
  environment:
    DATABASE_URL: postgres://graphtriage:${POSTGRES_PASSWORD:?set it in .env}@postgresql/graphtriage
    REDIS_URL: redis://redis:6379/0
    GRAPHTRIAGE_SECRET_KEY: ${GRAPHTRIAGE_SECRET_KEY:?set it in .env}
    GRAPHTRIAGE_URL: ${GRAPHTRIAGE_URL:?set it in .env}
  # Each container has its own /data and /jobs, so that any number of them can run.
  volumes: ["blobs:/blobs", /data, /jobs]
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgresql: { condition: service_healthy }
    redis: { condition: service_healthy }

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 120s

services:
  proxy:
    image: caddy:2
    # Caddy would take a slash at the end of the address for a path, and serve only that.
    command:
      - sh
      - -c
      - GRAPHTRIAGE_URL=$${GRAPHTRIAGE_URL%/} exec caddy run --config /etc/caddy/Caddyfile
    environment:
      GRAPHTRIAGE_URL: ${GRAPHTRIAGE_URL}
    ports: ["443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    restart: unless-stopped
    depends_on: [web]

  web:
    <<: *graphtriage
    build: { context: .., dockerfile: docker/Dockerfile, target: web }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]

  sweeper:
    <<: *graphtriage
    build: { context: .., dockerfile: docker/Dockerfile, target: web }
    command: [sweeper]
    healthcheck:
      <<: *health
      test: [CMD, graphtriage, manage, alive, sweeper]

  worker:
    <<: *graphtriage
    build: { context: .., dockerfile: docker/Dockerfile, target: worker }
    healthcheck:
      <<: *health
      test: [CMD, graphtriage, manage, alive, cpu]

  gpu-worker:
    <<: *graphtriage
    profiles: [gpu]
    build: { context: .., dockerfile: docker/Dockerfile, target: gpu-worker }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]
    healthcheck:
      <<: *health
      test: [CMD, graphtriage, manage, alive, gpu]

  postgresql:
    image: postgres:15
    environment:
      POSTGRES_USER: graphtriage
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, graphtriage]
      interval: 5s
      retries: 12

  redis:
    image: redis:7.0
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["queue:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 12

volumes:
  blobs:
  certificates:
  database:
  queue:
