# A broker and worker hosts. docs/deploy.md has the three commands that start them.
x-image: &image
  image: squadbus
  build:
    context: ../..
    dockerfile: deploy/container/Containerfile
  restart: unless-stopped
  cap_drop: [ALL]

services:
  broker:
    <<: *image
    command: [squadbus-broker, --listen, "tcp://0.0.0.0:7411"]
    # Set SQUADBUS_PUBLISH=0.0.0.0 to let other machines in.
    ports: ["${SQUADBUS_PUBLISH:-127.0.0.1}:7411:7411"]
    volumes: ["broker:/var/lib/squadbus"]
    read_only: true
    security_opt: ["no-new-privileges:true"]

  host:
    <<: *image
    # Each container joins under its own host name.
    command: [worker-shim, host, --ephemeral, --max-workers, "4"]
    environment:
      SQUADBUS_JOIN_TOKEN: ${SQUADBUS_JOIN_TOKEN:-}
    depends_on: [broker]
    # What bubblewrap needs in order to confine agents inside the container.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  broker:
