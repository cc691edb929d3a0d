# The error rate of the batch's own pods is watched throughout each bake. If it passes 1%, the release
# goes back unaided. Put in your own URL and query.
apiVersion: release.kiln.dev/v1alpha1
kind: BatchRelease
metadata:
  name: check-prometheus
spec:
  targets:
  - kind: Deployment
    name: web
    images: {app: "shop/web:2"}
  strategy:
    batches:
    - replicas: 1
      bake: 5m
    rest:
      bake: 5m
    onFailure: Rollback
    checks:
    - name: errors
      at: Bake
      delay: 1m # The query covers a minute, which must not reach back to before the update.
      interval: 30s
      failureLimit: 1 # One bad sample is put up with.
      prometheus:
        url: http://prometheus.monitoring:9090
        # No data is no pass, so the pods must get some traffic.
        query: max(pod:http_errors:ratio_rate1m{namespace="${namespace}", pod=~"${pods}"})
        max: 0.01
