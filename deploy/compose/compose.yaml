# A whole deployment on one machine. Copy env.example to .env, fill it in, then: docker compose up -d --build
# Only PostgreSQL and the web app ask for a login, and nothing here has TLS, so every port is published on loopback only.
name: nightdesk

x-nightdesk: &nightdesk
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  init: true
  env_file: .env
  environment: &environment
    TEMPORAL_ADDRESS: temporal:7233
    NIGHTDESK_DATABASE_URL: postgresql://nightdesk:${POSTGRES_PASSWORD:?set it in .env}@postgres/nightdesk
    SEARXNG_URL: http://searxng:8080
    OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
  volumes:
    - models:/var/cache/nightdesk
  depends_on:
    temporal-namespace:
      condition: service_completed_successfully

x-worker: &worker
  <<: *nightdesk
  restart: unless-stopped
  stop_grace_period: 75s # longer than worker.drain

services:
  worker-io:
    <<: *worker
    command: [worker, --queues, io]

  worker-inference:
    <<: *worker
    command: [worker, --queues, inference]

  web:
    <<: *nightdesk
    restart: unless-stopped
    command: [serve, --host, 0.0.0.0, --port, "8750"]
    environment:
      <<: *environment
      NIGHTDESK_API_TOKEN: ${NIGHTDESK_API_TOKEN:?set it in .env}
      NIGHTDESK_SERVE__TEMPORAL_UI: http://localhost:8233
    ports: ["127.0.0.1:8750:8750"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8750/api/health')

  # docker compose run --rm cli run "QUESTION"
  cli:
    <<: *nightdesk
    profiles: [cli]
    command: [--help]
    healthcheck:
      disable: true

  postgres:
    image: postgres:16
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: nightdesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while a new database is being set up, the server answers on its socket only.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, nightdesk]
      interval: 3s
      retries: 40

  temporal-schema:
    image: temporalio/admin-tools:1.31.0
    entrypoint: [/bin/sh, /temporal-schema.sh]
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - ./temporal-schema.sh:/temporal-schema.sh:ro
    depends_on:
      postgres:
        condition: service_healthy

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: nightdesk
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?set it in .env}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/nightdesk.yaml
    ports: ["127.0.0.1:7233:7233"]
    volumes:
      - ./temporal.yaml:/etc/temporal/config/dynamicconfig/nightdesk.yaml:ro
    depends_on:
      temporal-schema:
        condition: service_completed_successfully

  temporal-namespace:
    image: temporalio/admin-tools:1.31.0
    entrypoint: [/bin/sh, /temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    volumes:
      - ./temporal-namespace.sh:/temporal-namespace.sh:ro
    depends_on: [temporal]

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    depends_on: [temporal]

  searxng:
    # Not pinned: its engines stop working as the sites behind them change.
    image: searxng/searxng:latest
    restart: unless-stopped
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:?set it in .env}
    volumes:
      - ./searxng.yaml:/etc/searxng/settings.yml:ro

  collector:
    image: otel/opentelemetry-collector:0.148.0
    restart: unless-stopped
    command: [--config=/etc/otelcol/config.yaml]
    ports: ["127.0.0.1:4318:4318"]
    volumes:
      - ./collector.yaml:/etc/otelcol/config.yaml:ro

volumes:
  models:
  postgres:
