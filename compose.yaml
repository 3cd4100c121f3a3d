# The whole service on one machine. See docs/operations.md.
name: qingyu

x-role: &role
  build:
    context: .
    target: cpu
    args: [PYTHON_IMAGE, PIP_INDEX_URL]
  env_file:
    - path: .env
      required: false
  environment:
    QINGYU_CONFIG: /etc/qingyu/qingyu.toml
    QINGYU_KAFKA: kafka:9092
    QINGYU_REDIS: redis://redis:6379/0
  volumes:
    - home:/var/lib/qingyu
    - type: bind
      source: ${QINGYU_CONFIG:-./deploy/compose.toml}
      target: /etc/qingyu/qingyu.toml
      read_only: true
  tmpfs: [/tmp]
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  # Each container has an address of its own, so every role listens on 8080.
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8080/readyz')
    interval: 10s
    start_period: 2m

services:
  kafka:
    image: ${KAFKA_IMAGE:-apache/kafka:4.4.0}
    environment:
      CLUSTER_ID: cWluZ3l1LWNvbXBvc2UtMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: ROLES
      KAFKA_LISTENERS: ROLES://:9092,HOST://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: ROLES://kafka:9092,HOST://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: ROLES:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    # Kafka and Redis are published where the commands look for them by default.
    ports: ["127.0.0.1:19092:19092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    stop_grace_period: 40s
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "9092"]
      interval: 5s
      start_period: 2m

  redis:
    image: ${REDIS_IMAGE:-redis:7.2}
    command: [redis-server, --appendonly, "yes"]
    ports: ["127.0.0.1:16379:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 1m

  # No fixed port on the host, so that `--scale scorer=N` works.
  scorer:
    <<: *role
    command: [run, scorer, --port, "8080"]
    ports: ["127.0.0.1::8080"]

  detector:
    <<: *role
    command: [run, detector, --port, "8080"]
    ports: ["127.0.0.1:9102:8080"]

  notifier:
    <<: *role
    command: [run, notifier, --port, "8080"]
    ports: ["127.0.0.1:9103:8080"]

  dashboard:
    <<: *role
    # Unless .env gives a token, one is made at the first start and kept in the volume.
    entrypoint:
      - sh
      - -ec
      - |
        kept="$$QINGYU_HOME/dashboard-token"
        if [ -z "$$QINGYU_DASHBOARD__TOKEN" ]; then
          [ -s "$$kept" ] || (umask 077; python -c 'import secrets; print(secrets.token_hex())' >"$$kept")
          export QINGYU_DASHBOARD__TOKEN="$$(cat "$$kept")"
        fi
        exec qingyu "$$@"
      - qingyu
    command: [run, dashboard, --port, "8080"]
    ports: ["127.0.0.1:8080:8080"]

volumes:
  home:
  kafka:
  redis:
