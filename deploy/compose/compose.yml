# A trial on one machine: one unsecured broker, two workers, a generated feed, Prometheus and Grafana.
name: agewatch

x-agewatch: &agewatch
  build: ../..
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    AGEWATCH_BOOTSTRAP: kafka:9092

x-worker: &worker
  <<: *agewatch
  command: [run, --state, /var/lib/agewatch/state, --metrics-port, "9464", --budget, "0"]
  environment:
    AGEWATCH_BOOTSTRAP: kafka:9092
    AGEWATCH_METRICS_HOST: 0.0.0.0
  restart: unless-stopped
  stop_grace_period: 60s
  depends_on:
    topics: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/readyz', timeout=4)"]
    interval: 10s
    start_period: 2m

services:
  kafka:
    image: apache/kafka:3.9.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 10s
      timeout: 20s
      start_period: 1m

  topics:
    <<: *agewatch
    command: [topics, create]
    depends_on:
      kafka: {condition: service_healthy}

  worker-1:
    <<: *worker
    volumes: ["worker-1:/var/lib/agewatch"]

  worker-2:
    <<: *worker
    volumes: ["worker-2:/var/lib/agewatch"]

  feed:
    <<: *agewatch
    entrypoint: [sh, -c, "agewatch demo --events | agewatch feed -"]
    depends_on:
      worker-1: {condition: service_healthy}
      worker-2: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["../prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:11.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/agewatch.json
    volumes:
      - ../grafana/datasource.yml:/etc/grafana/provisioning/datasources/agewatch.yml:ro
      - ../grafana/provider.yml:/etc/grafana/provisioning/dashboards/agewatch.yml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/agewatch.json:ro

volumes:
  kafka:
  worker-1:
  worker-2:
