apiVersion: apps/v1
kind: Deployment
metadata:
  name: kiln-manager
  namespace: kiln-system
  labels: &labels
    app.kubernetes.io/name: kiln
    app.kubernetes.io/component: manager
    app.kubernetes.io/instance: kiln-manager
spec:
  replicas: 2
  selector:
    matchLabels: *labels
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: kiln-manager
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/instance: kiln-manager}
        matchLabelKeys: [pod-template-hash]
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/instance: kiln-manager}
        matchLabelKeys: [pod-template-hash]
      containers:
      - name: manager
        image: kiln-manager:devel
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --leader-election-namespace=kiln-system
        - --leader-election-lease-duration=15s
        - --class-namespace=kiln-system
        - --zap-log-level=info
        - --health-probe-bind-address=:8081
        - --metrics-bind-address=:8080
        env:
        # Go collects garbage more often as the process nears the container's limit.
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory, divisor: "1"}
        ports:
        - {name: health, containerPort: 8081}
        - {name: metrics, containerPort: 8080}
        # The manager answers no probe until it has asked the API server what it serves. It gets ten minutes.
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kiln-manager
  namespace: kiln-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kiln
      app.kubernetes.io/component: manager
      app.kubernetes.io/instance: kiln-manager
