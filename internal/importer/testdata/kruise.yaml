# A step without a duration waits for a person, and matches take the place of a weight.
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata: {name: feed}
spec:
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: feed}
  strategy:
    canary:
      enableExtraWorkloadForCanary: true
      failureThreshold: 10%
      steps:
      - replicas: 1
        matches: [{headers: [{type: Exact, name: x-staff, value: "true"}]}]
      - {replicas: 50%, traffic: 30%, pause: {duration: 120}}
      - {replicas: 100%, traffic: 100%}
      trafficRoutings:
      - {service: feed, gracePeriodSeconds: 45, gateway: {httpRouteName: feed}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: feed}
spec:
  replicas: 4
  selector: {matchLabels: {app: feed}}
  template:
    metadata: {labels: {app: feed}}
    spec:
      containers: [{name: app, image: "shop/feed:1"}]
---
apiVersion: v1
kind: Service
metadata: {name: feed}
spec: {selector: {app: feed}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: feed}
spec:
  parentRefs: [{name: gateway}]
  rules: [{backendRefs: [{name: feed, port: 80}]}]
