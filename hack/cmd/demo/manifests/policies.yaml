apiVersion: release.kiln.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: checkout, namespace: shop}
spec:
  targets:
  - {kind: Deployment, name: checkout}
  strategy:
    batches:
    - {replicas: 1, bake: 3s, gates: [Finish]}
    - {replicas: 30%, bake: 5s, gates: [Finish]}
    - {replicas: 60%, bake: 1m}
    checks:
    - name: error-rate
      at: Bake
      batches: [2, 3]
      interval: 1s
      json: {url: METRICS, value: reply.errorRate, max: 0.01}
---
apiVersion: release.kiln.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: cart, namespace: shop}
spec:
  targets:
  - {kind: Deployment, name: cart}
  strategy:
    batches:
    - {replicas: 2}
    - {replicas: 50%, bake: 30m}
---
apiVersion: release.kiln.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: search, namespace: shop}
spec:
  targets:
  - {kind: Deployment, name: search}
  strategy:
    batches:
    - {replicas: 1, bake: 1m}
    - {replicas: 50%}
---
apiVersion: release.kiln.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: accounts, namespace: billing}
spec:
  selector: {}
  strategy:
    batches:
    - {replicas: 1, bake: 2s}
    onFailure: Rollback
---
apiVersion: release.kiln.dev/v1alpha1
kind: ReleaseFreeze
metadata: {name: weekends}
spec:
  reason: Nobody is on call for databases at the weekend
  selector: {matchLabels: {tier: database}}
  windows: [{cron: "0 18 * * FRI", duration: 62h}]
