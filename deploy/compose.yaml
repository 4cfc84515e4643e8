# Three nodes and a Redis on one machine. docs/install.md shows how to build the image and make the four secrets.
name: weir

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *confined
  image: weir
  pull_policy: never
  depends_on: [redis]
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:7480/readyz"]
    interval: 5s
    timeout: 5s
    start_period: 2m

x-settings: &settings
  WEIR_OPERATOR_TOKEN: ${WEIR_OPERATOR_TOKEN:?see docs/install.md}
  WEIR_MASTER_KEY: ${WEIR_MASTER_KEY:?see docs/install.md}
  WEIR_CLUSTER_SECRET: ${WEIR_CLUSTER_SECRET:?see docs/install.md}
  WEIR_REDIS: redis://:${REDIS_PASSWORD:?see docs/install.md}@redis:6379
  WEIR_INTERNAL: ":7481"
  WEIR_CLUSTER_LISTEN: ":7482"
  WEIR_CLUSTER_PEERS: n1:7482,n2:7482,n3:7482

# Ports are published on loopback, since there is no TLS here and Docker's rules go around a host's firewall.
services:
  n1:
    <<: *node
    environment:
      <<: *settings
      WEIR_NODE: n1
      WEIR_PUBLIC_ENDPOINT: http://127.0.0.1:7480
      WEIR_INTERNAL_ENDPOINT: http://127.0.0.1:7481
    ports: ["127.0.0.1:7480:7480", "127.0.0.1:7481:7481"]
    volumes: ["n1:/var/lib/weir"]

  n2:
    <<: *node
    environment:
      <<: *settings
      WEIR_NODE: n2
      WEIR_PUBLIC_ENDPOINT: http://127.0.0.1:7482
      WEIR_INTERNAL_ENDPOINT: http://127.0.0.1:7483
    ports: ["127.0.0.1:7482:7480", "127.0.0.1:7483:7481"]
    volumes: ["n2:/var/lib/weir"]

  n3:
    <<: *node
    environment:
      <<: *settings
      WEIR_NODE: n3
      WEIR_PUBLIC_ENDPOINT: http://127.0.0.1:7484
      WEIR_INTERNAL_ENDPOINT: http://127.0.0.1:7485
    ports: ["127.0.0.1:7484:7480", "127.0.0.1:7485:7481"]
    volumes: ["n3:/var/lib/weir"]

  redis:
    <<: *confined
    image: redis:7-alpine
    user: redis
    environment:
      REDIS_PASSWORD: ${REDIS_PASSWORD:?see docs/install.md}
    # The settings come on standard input, since every user of the host can read a command line.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDIS_PASSWORD"
        save ""
        maxmemory-policy noeviction
        END

volumes:
  n1:
  n2:
  n3:
