# Flagger generates the Service and the route. Its queries select the target, which under Kiln has the stable pods.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: web}
spec:
  provider: gatewayapi:v1
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  autoscalerRef: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, name: web}
  progressDeadlineSeconds: 120
  service:
    port: 80
    targetPort: http
    portDiscovery: true
    timeout: 15s
    hosts: [shop.example.com]
    match: [{uri: {prefix: /}}]
    gatewayRefs: [{name: gateway}]
  analysis:
    interval: 30s
    threshold: 7
    stepWeight: 20
    maxWeight: 50
    metrics:
    - name: errors
      interval: 2m
      thresholdRange: {max: 1}
      templateRef: {name: errors}
      templateVariables: {code: "5.."}
    - name: restarts
      thresholdRange: {max: 0}
      templateRef: {name: restarts}
---
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: errors}
spec:
  provider: {type: prometheus, address: "http://prometheus.example.com"}
  query: sum(rate(requests_total{namespace="{{ namespace }}", workload="{{ target }}", code=~"{{ variables.code }}"}[{{ interval }}]))
---
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata: {name: restarts}
spec:
  provider: {type: prometheus, address: "http://prometheus.example.com"}
  query: max(restarts_total{container="web", pod=~"{{ target }}-[a-z0-9]+-[a-z0-9]+"})
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "shop/web:1", ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]}
