# The stack of docs/guides/stack.md. It takes two variables:
# src is the folder of shop.py, and dns is a member's DNS address.
id: /shop
apps:
  - id: db
    cmd: exec python3 '${var.src}/shop.py' db
    role: shop # a volume needs a role other than *
    cpus: 0.1
    mem: 64
    container:
      type: MESOS
      volumes:
        - {containerPath: data, mode: RW, persistent: {size: 100}}
    secrets: &secrets
      password: {source: /shop/db-password}
    env:
      DB_PASSWORD: {secret: password}
    healthChecks:
      - {protocol: TCP, intervalSeconds: 5, timeoutSeconds: 2}

  - id: migrate
    cmd: exec python3 '${var.src}/shop.py' migrate
    labels: {ekiden.mode: job, ekiden.timeout: 5m}
    dependencies: [/shop/db]
    cpus: 0.1
    mem: 64
    secrets: *secrets
    env: &client
      DNS: ${var.dns}
      DB_NAME: _db-shop._tcp.marathon.mesos
      DB_PASSWORD: {secret: password}

  - id: api
    cmd: exec python3 '${var.src}/shop.py' api
    instances: 2
    dependencies: [/shop/migrate]
    cpus: 0.1
    mem: 64
    secrets: *secrets
    env: *client
    healthChecks:
      - {protocol: HTTP, path: /health, intervalSeconds: 5, timeoutSeconds: 2}

  - id: report
    cmd: exec python3 '${var.src}/shop.py' report
    labels: {ekiden.mode: job, ekiden.schedule: 30 2 * * *, ekiden.timezone: Europe/Berlin}
    cpus: 0.1
    mem: 64
    secrets: *secrets
    env: *client
