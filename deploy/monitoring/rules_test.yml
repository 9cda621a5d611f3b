# Run with `make test-rules`. Each case also has series that must not fire.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a backlog grows across a change of leader
    interval: 1m
    input_series:
      - series: roost_queue_messages_ready{job="roost", instance="a", vhost="/", queue="jobs"}
        values: 2000+100x9 stale
      - series: roost_queue_messages_ready{job="roost", instance="b", vhost="/", queue="jobs"}
        values: _x10 3000+100x20
      - series: roost_queue_messages_ready{job="roost", instance="a", vhost="/", queue="steady"}
        values: 50000+0x30
      - series: roost_queue_messages_ready{job="roost", instance="a", vhost="/", queue="draining"}
        values: 50000-100x30
      - series: roost_queue_messages_ready{job="roost", instance="a", vhost="/", queue="small"}
        values: 0+1x30
    alert_rule_test:
      - eval_time: 10m
        alertname: RoostBacklogGrowing
        exp_alerts: []
      - eval_time: 18m
        alertname: RoostBacklogGrowing
        exp_alerts:
          - exp_labels: {job: roost, severity: warning, vhost: /, queue: jobs}
            exp_annotations: {summary: 'The backlog of queue jobs in vhost / keeps growing.'}

  - name: unacked messages pile up
    interval: 1m
    input_series:
      - series: roost_queue_messages_unacked{job="roost", instance="a", vhost="/", queue="jobs"}
        values: 200+10x30
      - series: roost_queue_messages_unacked{job="roost", instance="a", vhost="/", queue="steady"}
        values: 500+0x30
    alert_rule_test:
      - eval_time: 10m
        alertname: RoostUnackedGrowing
        exp_alerts: []
      - eval_time: 18m
        alertname: RoostUnackedGrowing
        exp_alerts:
          - exp_labels: {job: roost, severity: warning, vhost: /, queue: jobs}
            exp_annotations: {summary: 'Consumers of queue jobs in vhost / hold more and more messages.'}

  - name: nobody can take a backlog
    interval: 1m
    input_series:
      - series: roost_queue_messages_ready{job="roost", instance="a", vhost="/", queue="jobs"}
        values: 5+0x30
      - series: roost_queue_consumers_eligible{job="roost", instance="a", vhost="/", queue="jobs"}
        values: 0+0x15 1+0x15
      - series: roost_queue_messages_ready{job="roost", instance="a", vhost="/", queue="served"}
        values: 5+0x30
      - series: roost_queue_consumers_eligible{job="roost", instance="a", vhost="/", queue="served"}
        values: 1+0x30
      - series: roost_queue_messages_ready{job="roost", instance="a", vhost="/", queue="empty"}
        values: 0+0x30
      - series: roost_queue_consumers_eligible{job="roost", instance="a", vhost="/", queue="empty"}
        values: 0+0x30
    alert_rule_test:
      - eval_time: 5m
        alertname: RoostNoEligibleConsumer
        exp_alerts: []
      - eval_time: 12m
        alertname: RoostNoEligibleConsumer
        exp_alerts:
          - exp_labels: {job: roost, severity: warning, vhost: /, queue: jobs}
            exp_annotations: {summary: 'Queue jobs in vhost / has messages and no consumer that can take them.'}
      - eval_time: 17m
        alertname: RoostNoEligibleConsumer
        exp_alerts: []

  - name: dead letters are stuck
    interval: 1m
    input_series:
      - series: roost_queue_dead_letters_held{job="roost", instance="a", vhost="/", queue="jobs"}
        values: 3+0x15
      - series: roost_queue_dead_letters_held{job="roost", instance="a", vhost="/", queue="brief"}
        values: 3 3 0+0x13
    alert_rule_test:
      - eval_time: 12m
        alertname: RoostDeadLettersHeld
        exp_alerts:
          - exp_labels: {job: roost, severity: warning, vhost: /, queue: jobs}
            exp_annotations: {summary: 'Queue jobs in vhost / cannot forward its dead letters.'}

  - name: memory runs short
    interval: 1m
    input_series:
      - series: roost_memory_used_bytes{job="roost", instance="a"}
        values: 950+0x10
      - series: roost_memory_limit_bytes{job="roost", instance="a"}
        values: 1000+0x10
      - series: roost_memory_used_bytes{job="roost", instance="b"}
        values: 500+0x10
      - series: roost_memory_limit_bytes{job="roost", instance="b"}
        values: 1000+0x10
      - series: roost_memory_used_bytes{job="roost", instance="unlimited"}
        values: 500+0x10
      - series: roost_memory_limit_bytes{job="roost", instance="unlimited"}
        values: 0+0x10
      - series: roost_alarm{job="roost", instance="a", resource="memory"}
        values: 0+0x6 1+0x3
    alert_rule_test:
      - eval_time: 6m
        alertname: RoostMemoryHigh
        exp_alerts:
          - exp_labels: {job: roost, severity: warning, instance: a}
            exp_annotations: {summary: 'a is close to its memory limit.'}
      - eval_time: 6m
        alertname: RoostAlarm
        exp_alerts: []
      - eval_time: 9m
        alertname: RoostAlarm
        exp_alerts:
          - exp_labels: {job: roost, severity: critical, instance: a, resource: memory}
            exp_annotations: {summary: 'a is short of memory, so publishers are blocked.'}

  - name: a disk fills
    interval: 1m
    input_series:
      - series: roost_disk_free_bytes{job="roost", instance="a"}
        values: 20000-100x30
      - series: roost_disk_free_limit_bytes{job="roost", instance="a"}
        values: 1000+0x30
      - series: roost_disk_free_bytes{job="roost", instance="b"}
        values: 20000-10x30
      - series: roost_disk_free_limit_bytes{job="roost", instance="b"}
        values: 1000+0x30
      - series: roost_alarm{job="roost", instance="c", resource="disk"}
        values: 1+0x3
    alert_rule_test:
      - eval_time: 20m
        alertname: RoostDiskFilling
        exp_alerts:
          - exp_labels: {job: roost, severity: warning, instance: a}
            exp_annotations: {summary: 'At this rate a reaches its free disk limit within 4 hours.'}
      - eval_time: 2m
        alertname: RoostAlarm
        exp_alerts:
          - exp_labels: {job: roost, severity: critical, instance: c, resource: disk}
            exp_annotations: {summary: 'c is short of disk, so publishers are blocked.'}

  - name: a node restarts, and is later lost
    interval: 1m
    input_series:
      - series: roost_cluster_replicas_unreachable{job="roost", instance="a"}
        values: 0 12 0+0x8 12+0x20
      - series: roost_cluster_replicas_unreachable{job="roost", instance="b"}
        values: 0 12 0+0x8 12+0x20
      - series: up{job="roost", instance="c"}
        values: 1 0 1+0x8 0+0x20
      - series: roost_cluster_leased{job="roost", instance="d"}
        values: 1+0x10 0+0x20
      - series: roost_raft_replica_lag_entries{job="roost", instance="a"}
        values: 0+0x10 5000+0x20
      - series: roost_raft_replica_lag_entries{job="roost", instance="b"}
        values: 20+0x30
    alert_rule_test:
      - eval_time: 8m
        alertname: RoostReplicasLost
        exp_alerts: []
      - eval_time: 8m
        alertname: RoostNodeDown
        exp_alerts: []
      - eval_time: 17m
        alertname: RoostReplicasLost
        exp_alerts:
          - exp_labels: {job: roost, severity: critical}
            exp_annotations: {summary: 'Replicas are out of reach, so another failure may stop queues.'}
      - eval_time: 14m
        alertname: RoostNodeDown
        exp_alerts:
          - exp_labels: {job: roost, severity: critical, instance: c}
            exp_annotations: {summary: 'c cannot be scraped, or is cut off from the majority.'}
          - exp_labels: {job: roost, severity: critical, instance: d}
            exp_annotations: {summary: 'd cannot be scraped, or is cut off from the majority.'}
      - eval_time: 28m
        alertname: RoostReplicaLagging
        exp_alerts:
          - exp_labels: {job: roost, severity: warning, instance: a}
            exp_annotations: {summary: 'A replica of a group that a leads stays far behind.'}

  - name: a record is damaged
    interval: 1m
    input_series:
      - series: roost_damaged_records_total{job="roost", instance="a"}
        values: 0 0 0 1 1
      - series: roost_damaged_records_total{job="roost", instance="b"}
        values: 0+0x4
    alert_rule_test:
      - eval_time: 2m
        alertname: RoostDamagedRecords
        exp_alerts: []
      - eval_time: 4m
        alertname: RoostDamagedRecords
        exp_alerts:
          - exp_labels: {job: roost, severity: critical, instance: a}
            exp_annotations: {summary: 'a found damaged records on its disk.'}
