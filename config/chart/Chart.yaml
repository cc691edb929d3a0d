apiVersion: v2
name: kiln
description: Releases changes to Kubernetes workloads in batches, each smoked and baked before the next.
type: application
home: https://github.com/kiln-operator/kiln
keywords: [release, rollout, canary, batch]
kubeVersion: ">=1.30.0-0"
# "make dist" stamps both.
version: 0.0.0-devel
appVersion: devel
