# The template is a Deployment's, and a route lets all requests switch at once.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: pay}
spec:
  replicas: 2
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: pay, scaleDown: never}
  strategy:
    blueGreen:
      activeService: pay-active
      previewReplicaCount: 1
      autoPromotionEnabled: false
      scaleDownDelaySeconds: 60
      postPromotionAnalysis:
        templates: [{templateName: declines}]
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: declines}
spec:
  metrics:
  - name: declines
    count: 3
    interval: 30s
    failureCondition: result[0] > 5
    provider:
      prometheus: {address: "http://prometheus.example.com", query: "sum(increase(declines_total[1m]))"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pay}
spec:
  replicas: 0
  selector: {matchLabels: {app: pay}}
  template:
    metadata: {labels: {app: pay}}
    spec:
      containers: [{name: app, image: "shop/pay:1"}]
---
apiVersion: v1
kind: Service
metadata: {name: pay-active}
spec: {selector: {app: pay}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: pay}
spec:
  parentRefs: [{name: gateway}]
  rules: [{backendRefs: [{name: pay-active, port: 80}]}]
