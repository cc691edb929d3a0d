# Weights are shares of the pods. There is a check of each kind, and a pause before any batch.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: cart
  labels: {team: shop}
  annotations: {kubernetes.io/change-cause: first import, rollout.argoproj.io/revision: "7"}
spec:
  replicas: 4
  revisionHistoryLimit: 3
  progressDeadlineSeconds: 300
  rollbackWindow: {revisions: 3}
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      containers:
      - {name: app, image: "shop/cart:1", env: [{name: CACHE, value: "on"}], volumeMounts: [{name: tmp, mountPath: /tmp}]}
      volumes: [{name: tmp, emptyDir: {}}]
  strategy:
    canary:
      maxSurge: 1
      maxUnavailable: 0
      analysis:
        startingStep: 4
        templates: [{templateName: errors, clusterScope: true}]
        args:
        - {name: hash, valueFrom: {podTemplateHashValue: Latest}}
        - {name: app, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      steps:
      - pause: {}
      - setWeight: 25
      - pause: {duration: 90}
      - analysis:
          templates: [{templateName: smoke}]
          args: [{name: path, value: '/cart?q="1"'}]
      - setWeight: 50
      - pause: {}
      - pause: {duration: 5m}
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata: {name: errors}
spec:
  args: [{name: hash}, {name: app}, {name: limit, value: "0.02"}]
  metrics:
  - name: Error Share
    interval: 1m
    initialDelay: 2m
    failureLimit: 4
    consecutiveErrorLimit: 5
    successCondition: result[0] <= {{ args.limit }}
    provider:
      prometheus:
        address: http://prometheus.example.com:9090
        headers: [{key: X-Scope-OrgID, value: shop}]
        query: |
          sum(rate(errors_total{pod=~"{{args.app}}-{{args.hash}}-.+"}[1m]))
          / sum(rate(requests_total{pod=~"{{args.app}}-{{args.hash}}-.+"}[1m]))
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: smoke}
spec:
  args: [{name: path}]
  dryRun: [{metricName: "trial-.*"}]
  metrics:
  - name: checkout
    provider:
      job:
        spec:
          activeDeadlineSeconds: 1200
          template:
            spec:
              restartPolicy: Never
              containers: [{name: test, image: "shop/test:1", args: ["{{args.path}}"]}]
  - name: trial-verdict
    successCondition: result == true
    provider:
      web: {url: "https://verdicts.example.com/cart", jsonPath: "{$.data.ok}"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: cart}
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: cart}
  maxReplicas: 8
