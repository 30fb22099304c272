# Two replicas on one PostgreSQL, for a proxy on this machine that ends TLS. See docs/operations.md.
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up --build --detach
#
# config.json, beside this file, must name `publicUrl` and `clients`.

name: forechart

x-replica: &replica
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  tmpfs: [/tmp]
  environment:
    FORECHART_DATABASE_URL: postgres://forechart@database/forechart
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
  volumes:
    - models:/data
    - type: bind
      source: ./config.json
      target: /etc/forechart/config.json
      read_only: true
      bind: { create_host_path: false }
  depends_on:
    database: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:3000/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 15s
    timeout: 5s
    start_period: 30s
  # Longer than the config's drain.delayMs and drain.timeoutMs together.
  stop_grace_period: 30s
  logging: { driver: local }

services:
  forechart-1:
    <<: *replica
    ports: ['127.0.0.1:3001:3000']

  forechart-2:
    <<: *replica
    ports: ['127.0.0.1:3002:3000']

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: forechart
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    volumes: ['database:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, since the server that sets a new volume up listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, forechart]
      interval: 5s
      start_period: 30s

volumes:
  models:
  database:
