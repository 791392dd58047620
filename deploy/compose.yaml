# Okayed on one machine, behind a TLS proxy on that machine. See docs/deploy.md.
name: okayed

x-okayed: &okayed
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    OKAYED_URL: ${OKAYED_URL:?run make-env first}
    OKAYED_SECRET_KEY: ${OKAYED_SECRET_KEY:?run make-env first}
    OKAYED_SIGNING_KEY: ${OKAYED_SIGNING_KEY:?run make-env first}
    DATABASE_URL: postgresql://okayed:${DATABASE_PASSWORD:?run make-env first}@postgres/okayed
    REDIS_URL: redis://:${REDIS_PASSWORD:?run make-env first}@redis/0
    # The machine's proxy arrives from this network's gateway.
    FORWARDED_ALLOW_IPS: &subnet ${FRONT_SUBNET:-172.29.87.0/24}
  volumes:
    - home:/data
    - ${AGENTS_FOLDER:-./agents}:/agents:ro
  networks: [front, back]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-lasting: &lasting
  <<: *okayed
  restart: unless-stopped
  stop_grace_period: 30s # Steps in hand get 25 seconds.
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  migrate:
    <<: *okayed
    command: [migrate, --no-input]
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *lasting
    ports: ["127.0.0.1:${WEB_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *lasting
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: okayed
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?run make-env first}
    command: [postgres, -c, max_connections=200] # Each Okayed process opens up to 20.
    shm_size: 256mb
    stop_grace_period: 60s
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [back]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=okayed]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make-env first}
    # It carries only wake-ups, so nothing is saved.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

networks:
  front:
    ipam:
      config:
        - subnet: *subnet
  back:
    internal: true

volumes:
  home:
  postgres:
