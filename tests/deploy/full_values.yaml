# Every part of the chart, turned on.
kafka: one.kafka.example:9443,two.kafka.example:9443
redis: rediss://primary/0
prefix: brands
image:
  pullSecrets: [{name: registry-login}]
settings:
  topics: {partitions: 12}
  detector: {remembered_posts: 2000000, sensitivity: 1.5}
  inputs: [{topic: crawler.comments, subjects: [云杉]}]
  kafka_security: {username: watcher, mechanism: scram-sha-256}
  redis_security: {sentinels: "one.redis.example:5000,two.redis.example:5001"}
  notify:
    channels:
      on-call: {kind: wecom, subjects: ["#*#"]}
secrets:
  kafka_security.password_file: {name: kafka-user, key: password}
  kafka_security.ca_file: {name: kafka-ca, key: ca.crt}
  redis_security.password: {name: redis-user, key: password}
  notify.channels.on-call.url: {name: robots, key: on-call}
  dashboard.token: {name: dashboard, key: token}
pods:
  env: [{name: TZ, value: Asia/Shanghai}]
  labels: {team: brand}
  nodeSelector: {pool: streams}
ingress: {enabled: true, host: qingyu.example, className: nginx, tlsSecret: qingyu-tls}
autoscaling: {enabled: true, inputPartitions: 3}
networkPolicy:
  dashboardFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
monitoring: {serviceMonitor: true, prometheusRule: true, grafanaDashboard: true}
