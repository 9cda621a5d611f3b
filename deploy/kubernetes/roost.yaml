# Three nodes. Before applying this, make the Secret "roost" and put in your
# registry's name for the image: see docs/deployment.md.
apiVersion: v1
kind: Service
metadata:
  name: roost-nodes
  labels: {app.kubernetes.io/name: roost}
spec:
  clusterIP: None
  # No node is ready until a majority have found each other.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: roost}
  ports:
    - {name: gossip, port: 25672}
    - {name: gossip-udp, port: 25672, protocol: UDP}
    - {name: links, port: 25673}
---
apiVersion: v1
kind: Service
metadata:
  name: roost
  labels: {app.kubernetes.io/name: roost}
spec:
  selector: {app.kubernetes.io/name: roost}
  ports:
    - {name: amqp, port: 5672}
    - {name: http, port: 15672}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: roost
  labels: {app.kubernetes.io/name: roost}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: roost}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: roost
  labels: {app.kubernetes.io/name: roost}
spec:
  serviceName: roost-nodes
  replicas: 3
  # Started in order, the first pod would wait for ever for a majority.
  podManagementPolicy: Parallel
  # Time for a restarted node's replicas to catch up before the next node goes.
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: roost}
  template:
    metadata:
      labels: {app.kubernetes.io/name: roost}
    spec:
      # Links would turn the Services above into ROOST_* variables, which Roost reads as settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: roost}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: roost}
      containers:
        - name: roost
          image: registry.example.com/roost:0.1.1
          envFrom:
            - secretRef: {name: roost}
          env:
            - name: ROOST_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: ROOST_ADVERTISE_ADDR
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: ROOST_JOIN
              value: roost-0.roost-nodes:25672,roost-1.roost-nodes:25672,roost-2.roost-nodes:25672
            - name: ROOST_BOOTSTRAP_EXPECT
              value: "3"
          ports:
            - {name: amqp, containerPort: 5672}
            - {name: http, containerPort: 15672}
            - {name: gossip, containerPort: 25672}
            - {name: gossip-udp, containerPort: 25672, protocol: UDP}
            - {name: links, containerPort: 25673}
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # Not /readyz: a restart does not help a node that is drained or waits for a majority.
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 10
            failureThreshold: 6
          # Publishers are blocked at 60% of the limit. A CPU limit would delay heartbeats.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/roost}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
