# Alert rules for Roost. docs/operations.md says what to do about each.
#
# Scrape every node under the job "roost". A queue's series come from its leader, so the
# rules drop "instance": an alert then carries on when the leader moves.
groups:
  - name: roost-queues
    rules:
      - record: queue:roost_queue_messages_ready:max
        expr: max without (instance) (roost_queue_messages_ready)
      - record: queue:roost_queue_messages_unacked:max
        expr: max without (instance) (roost_queue_messages_unacked)

      - alert: RoostBacklogGrowing
        expr: queue:roost_queue_messages_ready:max > 1000 and deriv(queue:roost_queue_messages_ready:max[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The backlog of queue {{ $labels.queue }} in vhost {{ $labels.vhost }} keeps growing.'

      - alert: RoostUnackedGrowing
        expr: queue:roost_queue_messages_unacked:max > 100 and deriv(queue:roost_queue_messages_unacked:max[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Consumers of queue {{ $labels.queue }} in vhost {{ $labels.vhost }} hold more and more messages.'

      - alert: RoostNoEligibleConsumer
        expr: queue:roost_queue_messages_ready:max > 0 and max without (instance) (roost_queue_consumers_eligible) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Queue {{ $labels.queue }} in vhost {{ $labels.vhost }} has messages and no consumer that can take them.'

      - alert: RoostDeadLettersHeld
        expr: max without (instance) (roost_queue_dead_letters_held) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Queue {{ $labels.queue }} in vhost {{ $labels.vhost }} cannot forward its dead letters.'

  - name: roost-nodes
    rules:
      - alert: RoostMemoryHigh
        expr: roost_memory_used_bytes / (roost_memory_limit_bytes > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} is close to its memory limit.'

      - alert: RoostDiskFilling
        expr: predict_linear(roost_disk_free_bytes[30m], 4 * 3600) < roost_disk_free_limit_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'At this rate {{ $labels.instance }} reaches its free disk limit within 4 hours.'

      - alert: RoostAlarm
        expr: roost_alarm == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} is short of {{ $labels.resource }}, so publishers are blocked.'

      - alert: RoostReplicasLost
        expr: max without (instance) (roost_cluster_replicas_unreachable) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Replicas are out of reach, so another failure may stop queues.'

      - alert: RoostReplicaLagging
        expr: roost_raft_replica_lag_entries > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'A replica of a group that {{ $labels.instance }} leads stays far behind.'

      - alert: RoostNodeDown
        expr: up{job="roost"} == 0 or roost_cluster_leased == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped, or is cut off from the majority.'

      - alert: RoostDamagedRecords
        expr: increase(roost_damaged_records_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} found damaged records on its disk.'
