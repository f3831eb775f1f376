# A stand-in for a database, for docs/guides/agents.md. Its volume ties it to one agent.
id: /shop/db
cmd: date >> data/starts && exec sleep 100000
role: shop
cpus: 0.1
mem: 32
container:
  type: MESOS
  volumes:
    - {containerPath: data, mode: RW, persistent: {size: 100}}
labels:
  ekiden.prefer: hostname:IS:127.0.0.1
