# Weights are shares of the requests, and the route has Argo's two Services.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "shop/web:1"}]
  strategy:
    canary:
      stableService: web
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: preview}]
        plugins:
          argoproj-labs/gatewayAPI: {httpRoute: web}
      steps:
      - setCanaryScale: {replicas: 1}
      - setHeaderRoute: {name: preview, match: [{headerName: x-preview, headerValue: {exact: "yes"}}]}
      - pause: {}
      - setHeaderRoute: {name: preview}
      - setCanaryScale: {matchTrafficWeight: true}
      - setWeight: 50
      - pause: {duration: 1s}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-canary}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: gateway}]
  rules:
  - backendRefs:
    - {name: web, port: 80, weight: 100}
    - {name: web-canary, port: 80, weight: 0}
