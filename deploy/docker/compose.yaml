# In this folder:
#   docker compose run --rm edged init --node porch --camera URL --mqtt URL
#   docker compose up --detach
name: edged
services:
  edged:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    restart: unless-stopped
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      core: 0
    logging:
      driver: local
    volumes:
      - config:/etc/edged
      - data:/var/lib/edged
    # A broker on this machine is mqtt://host.docker.internal.
    extra_hosts: ["host.docker.internal:host-gateway"]
    # A USB camera; `getent group video` gives the group's number.
    #devices: ["/dev/video0:/dev/video0"]
    #group_add: ["44"]
    # An OSDP adapter or a GPIO chip is passed in the same way, with the number of dialout or gpio.
    # The web console, with host = "0.0.0.0" in [web].
    #ports: ["127.0.0.1:8080:8080"]

volumes:
  config:
  data:
