# The agent with a store in PostgreSQL. Copy .env.example to .env, fill it in, then: docker compose up --build --wait
x-almanac: &almanac
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-store: &store
  ALMANAC_STORE: postgres://almanac@postgres:5432/almanac
  PGPASSWORD: ${STORE_PASSWORD:?Set STORE_PASSWORD in .env}

services:
  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      STORE_PASSWORD: ${STORE_PASSWORD:?Set STORE_PASSWORD in .env}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./postgres.sql:/docker-entrypoint-initdb.d/almanac.sql:ro
    healthcheck:
      # Over TCP, because the server that runs postgres.sql listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=almanac]
      interval: 3s
      retries: 20

  # Makes the store on the first start, and leaves it as it is later.
  store:
    <<: *almanac
    command: [info, --create]
    environment: *store
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }

  agent:
    <<: *almanac
    restart: unless-stopped
    env_file: .env
    environment:
      <<: *store
      ALMANAC_TOKEN: ${ALMANAC_TOKEN:?Set ALMANAC_TOKEN in .env}
      # The superuser's password is in .env too, and is not for the agent.
      POSTGRES_PASSWORD: ""
    ports: ["127.0.0.1:${AGENT_PORT:-4680}:4680"]
    volumes: ["agent:/app/data"]
    # Longer than the shutdownTimeout setting.
    stop_grace_period: 30s
    depends_on:
      store: { condition: service_completed_successfully }

volumes:
  postgres:
  agent:
