# Two brokers that share a PostgreSQL database, and worker hosts. docs/failover.md has the commands.
# On one machine this survives a broker's crash or upgrade. To survive a machine, run each broker on its own.
x-image: &image
  image: squadbus
  build:
    context: ../..
    dockerfile: deploy/container/Containerfile
  restart: unless-stopped
  cap_drop: [ALL]

x-broker: &broker
  <<: *image
  environment:
    SQUADBUS_DATABASE: postgresql://squadbus@database/squadbus
    PGPASSWORD: &password ${SQUADBUS_DATABASE_PASSWORD:?choose a password for the database}
  depends_on:
    database: {condition: service_healthy}
  read_only: true
  security_opt: ["no-new-privileges:true"]

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: squadbus
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # While the image makes a new database, its server listens on no address.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, squadbus]
      interval: 2s
      retries: 30

  broker1:
    <<: *broker
    command: [squadbus-broker, --listen, "tcp://0.0.0.0:7411", --advertise, "tcp://broker1:7411"]
    volumes: ["broker1:/var/lib/squadbus"]

  broker2:
    <<: *broker
    command: [squadbus-broker, --listen, "tcp://0.0.0.0:7411", --advertise, "tcp://broker2:7411"]
    volumes: ["broker2:/var/lib/squadbus"]

  host:
    # compose.yaml explains these.
    <<: *image
    command: [worker-shim, host, --ephemeral, --max-workers, "4"]
    environment:
      SQUADBUS_JOIN_TOKEN: ${SQUADBUS_JOIN_TOKEN:-}
    depends_on: [broker1, broker2]
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

volumes:
  database:
  broker1:
  broker2:
