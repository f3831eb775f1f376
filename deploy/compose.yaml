# Three members on one Docker host, against an existing Mesos cluster and ZooKeeper ensemble:
#
#   install -m 0600 ekiden.env.example ekiden.env   # then edit it
#   docker compose up --detach
#
# Any member serves the API, on 127.0.0.1 ports 8081 to 8083. To survive the loss
# of a host, run one member on each of three hosts instead: see ekiden.service.
name: ekiden

x-member: &member
  build: ..
  env_file: ekiden.env
  # A member exits when it loses leadership, and rejoins as a standby by being restarted.
  restart: always
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  ekiden1:
    <<: *member
    command: [serve, --hostname, ekiden1]
    ports: ["127.0.0.1:8081:8080"]
  ekiden2:
    <<: *member
    command: [serve, --hostname, ekiden2]
    ports: ["127.0.0.1:8082:8080"]
  ekiden3:
    <<: *member
    command: [serve, --hostname, ekiden3]
    ports: ["127.0.0.1:8083:8080"]
