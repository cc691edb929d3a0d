# The canary waits for traffic and then for approval, as does the batch after it. The rest follows by itself.
apiVersion: apps.triton.io/v1alpha1
kind: DeployFlow
metadata: {name: stock-2}
spec:
  action: update
  application:
    appID: 7
    groupID: 70
    appName: stock
    instanceName: stock
    replicas: 5
    template:
      spec:
        readinessGates: [{conditionType: apps.triton.io/ready}]
        containers: [{name: app, image: "shop/stock:2"}]
  updateStrategy: {canary: 1, batchSize: 2, batchIntervalSeconds: 1, mode: auto}
