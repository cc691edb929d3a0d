# The router and the webhooks have no equivalent, and one query names the primary workload.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata: {name: mail}
spec:
  provider: linkerd
  metricsServer: http://prometheus.example.com
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: mail}
  service: {port: 8025}
  analysis:
    stepWeights: [25, 50]
    metrics:
    - {name: request-success-rate, threshold: 99}
    - {name: request-duration, thresholdRange: {max: 400}}
    - {name: queue, threshold: 10, query: 'queue_length{deployment="mail-primary"}'}
    webhooks:
    - {name: window, type: confirm-rollout, url: "http://gate.example.com/open"}
    - {name: done, type: post-rollout, url: "http://gate.example.com/close"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mail}
spec:
  replicas: 4
  selector: {matchLabels: {app: mail}}
  template:
    metadata: {labels: {app: mail}}
    spec:
      containers: [{name: app, image: "shop/mail:1"}]
