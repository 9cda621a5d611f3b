# Three nodes on one machine. `make up` builds the image, writes .env and starts them.
name: roost

x-settings: &settings
  ROOST_CLUSTER_SECRET: ${ROOST_CLUSTER_SECRET:?run make up, which writes deploy/.env}
  ROOST_DEFAULT_USER: ${ROOST_DEFAULT_USER:?run make up, which writes deploy/.env}
  ROOST_DEFAULT_PASS: ${ROOST_DEFAULT_PASS:?run make up, which writes deploy/.env}
  ROOST_JOIN: roost1:25672,roost2:25672,roost3:25672
  ROOST_BOOTSTRAP_EXPECT: "3"
  # By default each node would count on most of the machine.
  ROOST_MEMORY_LIMIT: ${ROOST_MEMORY_LIMIT:-1GiB}

x-node: &node
  image: roost:local
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  roost1:
    <<: *node
    environment: {<<: *settings, ROOST_NODE_NAME: roost1, ROOST_ADVERTISE_ADDR: roost1}
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    volumes: ["roost1:/var/lib/roost"]

  roost2:
    <<: *node
    environment: {<<: *settings, ROOST_NODE_NAME: roost2, ROOST_ADVERTISE_ADDR: roost2}
    ports: ["127.0.0.1:5673:5672", "127.0.0.1:15673:15672"]
    volumes: ["roost2:/var/lib/roost"]

  roost3:
    <<: *node
    environment: {<<: *settings, ROOST_NODE_NAME: roost3, ROOST_ADVERTISE_ADDR: roost3}
    ports: ["127.0.0.1:5674:5672", "127.0.0.1:15674:15672"]
    volumes: ["roost3:/var/lib/roost"]

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    configs:
      - {source: prometheus, target: /etc/prometheus/prometheus.yml}
    secrets: [roost-pass]
    volumes:
      - ./monitoring/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_USER: ${ROOST_DEFAULT_USER}
      GF_SECURITY_ADMIN_PASSWORD: ${ROOST_DEFAULT_PASS}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/roost.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./compose/grafana-datasources.yml:/etc/grafana/provisioning/datasources/roost.yml:ro
      - ./compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/roost.yml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/roost.json:ro
      - grafana:/var/lib/grafana

configs:
  prometheus:
    content: |
      global:
        scrape_interval: 5s
        evaluation_interval: 15s
      rule_files: [rules.yml]
      scrape_configs:
        - job_name: roost
          basic_auth:
            username: "${ROOST_DEFAULT_USER}"
            password_file: /run/secrets/roost-pass
          static_configs:
            - targets: ["roost1:15672", "roost2:15672", "roost3:15672"]

secrets:
  roost-pass: {environment: ROOST_DEFAULT_PASS}

volumes:
  roost1:
  roost2:
  roost3:
  prometheus:
  grafana:
