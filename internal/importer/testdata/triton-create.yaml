# Sizes are increments, and a manual flow waits before every batch but the first.
apiVersion: apps.triton.io/v1alpha1
kind: DeployFlow
metadata: {name: stock-1}
spec:
  action: create
  application:
    appID: 7
    groupID: 70
    appName: stock
    instanceName: stock
    replicas: 5
    selector: {matchLabels: {app: "7", group: "70"}}
    template:
      spec:
        containers: [{name: app, image: "shop/stock:1", env: [{name: MODE, value: old}]}]
  updateStrategy: {batchSize: 40%, batches: 1}
