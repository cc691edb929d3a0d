# The router, an experiment and an analysis have no equivalent.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: search
  annotations: {notifications.argoproj.io/subscribe.on-rollout-aborted.slack: search-team}
spec:
  replicas: 4
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers: [{name: app, image: "shop/search:1"}]
  strategy:
    canary:
      stableService: search-stable
      canaryService: search-canary
      trafficRouting:
        nginx: {stableIngress: search}
      antiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}
      steps:
      - pause: {duration: 1m}
      - setWeight: 10
      - experiment: {duration: 1h, templates: [{name: baseline, specRef: stable}]}
      - setWeight: 50
      - analysis: {templates: [{templateName: relevance}]}
